"""What ships: the wheel, the Action's outputs and the manual."""

import re
import sys
import zipfile

import yaml
from support.running import ROOT, execute, outcome

import control_plane
from control_plane.report.outputs import plan_outputs

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(language):
    return [block for page in PAGES for block in re.findall(rf"(?s)```{language}\n(.*?)```", page.read_text())]


def test_a_built_wheel_plans_with_its_packs_outside_the_checkout(tmp_path):
    execute([sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT)
    zipfile.ZipFile(next(tmp_path.glob("*.whl"))).extractall("site")
    command, installed = [sys.executable, "-m", "control_plane"], {"PYTHONPATH": tmp_path / "site"}
    where = execute(
        [sys.executable, "-c", "from control_plane.pack.read.folders import *; print(built_in_packs())"], env=installed
    )
    assert where.stdout.strip() == str(tmp_path / "site/control_plane/packs")
    assert "therock-dist-linux" in execute([*command, "plan", "--label", "ci:build-jax"], env=installed).stdout
    assert "ci.yml" in execute([*command, "init", "new"], env=installed).stdout


def test_the_action_declares_every_output():
    declared = yaml.safe_load((ROOT / "action.yml").read_text())["outputs"]
    names = [
        *(name for name in plan_outputs(outcome()) if not name.endswith("_note")),
        "plan_changed",
        "idle",
        "newest_run",
        "left_out",
    ]
    assert {name: declared[name]["value"] for name in declared if name not in ("action", "matrix", "stages")} == {
        name: f"${{{{ steps.run.outputs.{name} }}}}" for name in names
    }


def test_the_public_names_load():
    assert all(getattr(control_plane, name) for name in control_plane.__all__)


def anchors(page):
    text = re.sub(r"(?s)```.*?```", "", page.read_text())
    return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in re.findall(r"(?m)^#+ (.*)", text)}


def test_links_lead_somewhere():
    links = [(page, link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())]
    assert links
    broken = []
    for page, link in links:
        name, _, anchor = link.partition("#")
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{page.name}: {link}")
    assert broken == []


def test_the_manuals_python_works(capsys):
    exec(blocks("python")[0])
    assert capsys.readouterr().out == "label ci:build-jax\n"
