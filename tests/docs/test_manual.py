"""The manual's examples work, and its tables are true."""

import re
import runpy

import pytest
import yaml
from support import manual
from support.running import ROOT, cli, plan, write

from control_plane import load_rules

DOCS = ROOT / "docs"
# Any other page with an example is followed from top to bottom. Recipes stand alone, so they have tests of their own.
PAGES = [
    page
    for page in ["../README.md", *sorted(path.relative_to(DOCS).as_posix() for path in DOCS.rglob("*.md"))]
    if not page.endswith("recipes.md")
    and any(block.file or block.language == "console" for block in manual.blocks(page))
]
RECIPES = manual.blocks("how-to/recipes.md")


def words(cell):
    return re.findall(r"`([^`]+)`", cell)


@pytest.mark.parametrize("page", PAGES)
def test_a_pages_examples_work(page, tmp_path):
    manual.follow(manual.blocks(page))
    packs = [path.parent for path in tmp_path.glob("*/pack.toml")]
    assert packs
    for folder in packs:
        assert plan(rules=load_rules(folder)).jobs


@pytest.mark.parametrize("heading", [block.heading for block in RECIPES if block.language == "console"])
def test_a_general_recipe_works(heading):
    manual.run("git init -q -b main")
    manual.follow(block for block in RECIPES if block.heading in ("Recipes", heading))
    manual.run("control-plane workflow --action ./control-plane", "gate:")


def test_the_overviews_workflow_has_the_jobs_that_the_page_draws():
    blocks = manual.blocks("concepts/overview.md")
    manual.follow(block for block in blocks if block.file)
    workflow = yaml.safe_load(cli("workflow", "--action", "./control-plane").stdout)
    assert set(workflow["jobs"]) == set(re.findall(r"[a-z_]+", blocks[-1].text))


def test_the_readme_lists_every_page():
    listed = set(re.findall(r"\]\(docs/([^)#]+)\)", (ROOT / "README.md").read_text().split("## Manual")[1]))
    assert listed == {path.relative_to(DOCS).as_posix() for path in DOCS.rglob("*.md")}


def test_the_table_of_patterns():
    for pattern, matching, others in manual.table("reference/rules.md", "Pattern"):
        text = f"format = 2\nignore = {words(pattern)}\njobs.a.when.relevant_change = true"
        rules = load_rules(write("pack/pack.toml", text).parent)
        ignored = [path for path in words(matching + others) if not plan(rules=rules, paths=[path]).jobs["a"].matrix]
        assert ignored == words(matching), pattern


def test_the_table_of_changes():
    manual.follow(block for block in manual.blocks("reference/rules.md") if block.file == "paths/pack.toml")
    for change, changed, affected in manual.table("reference/rules.md", "The change"):
        result = plan(rules=load_rules("./paths"), paths=words(change)[:1] or None)
        assert result.outputs == {"changed": changed.strip("`"), "affected": affected.strip("`")}, change


def test_the_generated_pages_are_current():
    for name, page in runpy.run_path(str(DOCS / "generate.py"))["pages"]().items():
        assert page == (DOCS / name).read_text(encoding="utf-8"), "run `make docs`"
