"""What ships: the wheel, the Action's outputs and the manual."""

import re
import sys
import zipfile
from pathlib import Path

import yaml
from control_plane.engine.run import RUN_FACTS
from support.running import ROOT, execute, outcome, plan, write

import control_plane
from control_plane.model.program import Rules
from control_plane.report.outputs import plan_outputs

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())]


def test_a_built_wheel_plans_with_its_packs_outside_the_checkout(tmp_path):
    execute([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall("site")
    command, installed = [sys.executable, "-m", "control_plane"], {"PYTHONPATH": tmp_path / "site"}
    where = execute(
        [sys.executable, "-c", "from control_plane.sources.packs import *; print(built_in_packs())"], env=installed
    )
    assert where.stdout.strip() == str(tmp_path / "site/control_plane/packs")
    assert "tar_url" in execute([*command, "plan", "--label", "ci:build-jax"], env=installed).stdout
    assert "ci.yml" in execute([*command, "init", "new"], env=installed).stdout


def test_the_action_declares_every_output():
    declared = yaml.safe_load((ROOT / "action.yml").read_text())["outputs"]
    names = [*plan_outputs(outcome()), "plan_changed"]
    assert {name: declared[name]["value"] for name in declared if name not in ("action", "matrix")} == {
        name: f"${{{{ steps.run.outputs.{name} }}}}" for name in names
    }


def test_the_public_names_load():
    assert all(getattr(control_plane, name) for name in control_plane.__all__)


def test_the_generated_page_is_current():
    assert (
        execute([sys.executable, ROOT / "docs/generate.py"]).stdout == (ROOT / "docs/labels-and-inputs.md").read_text()
    )


def test_the_manual_names_every_rule_key_and_built_in_fact():
    schema, manual = Rules.model_json_schema(), "".join(page.read_text() for page in PAGES)
    keys = {key for model in (schema, *schema["$defs"].values()) for key in model["properties"]} - {"at"}
    assert [key for key in (*keys, *RUN_FACTS) if not re.search(rf"[`\[.\n]{key}\b", manual)] == []


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]+)", page.read_text())]
    assert links
    assert [link for page, link in links if not (page.parent / link).exists()] == []


def test_the_manuals_packs_and_python_work(capsys):
    packs = [block for block in blocks("toml") if block.startswith(("extends", "pruning"))]
    assert len(packs) == 3
    for number, text in enumerate(packs):
        rules = control_plane.load_rules(write(Path(str(number), "pack.toml"), text).parent)
        if "build_transformer_engine" in text:
            assert plan(rules=rules, build_transformer_engine=True).jobs["build_transformer_engine"].needs == [
                "build_rocm_python"
            ]
    exec(blocks("python")[0])
    assert capsys.readouterr().out == "label ci:build-jax\n"
