"""`check` on path patterns that load but never match."""

import pytest
from support.running import cli, write

from control_plane import load_rules
from control_plane.clients.tracked_files import checkout_files
from control_plane.report.dead_patterns import unmatched_patterns

PLACES = {
    "paths.ignore": "paths.ignore = PATTERNS",
    "paths.sets.a": "paths.sets.a = PATTERNS",
    "paths.owners[0]": 'paths.owners = [{ paths = PATTERNS, affects = ["build"] }]',
    "stages.core": "stages.core.sources = PATTERNS",
}


def check(folder, *patterns, place="paths.sets.a", status=1):
    listed = ", ".join(f"'{pattern}'" for pattern in patterns)
    text = PLACES[place].replace("PATTERNS", f"[{listed}]")
    write(folder / "pack/pack.toml", f'{text}\nstages.app = {{}}\njobs.build = {{ per = "stage", keys = ["stage"] }}')
    return cli("check", "--rules", folder / "pack", cwd=folder, status=status).stdout


@pytest.fixture
def checkout(workspace):
    files = ["tools/scripts/a.sh", "app/[id]/page.js", "app/@(auth)/page.js"]
    workspace.commit(dict.fromkeys(files, "x"), gitlinks={"vendor/lib": "1" * 40})
    return workspace.root


@pytest.mark.parametrize("place", PLACES)
def test_a_folder_without_a_star_is_named_wherever_it_stands(checkout, place):
    assert "pack.toml:1: the pattern 'tools/scripts' never matches" in check(checkout, "tools/scripts", place=place)


def test_the_checkout_shows_what_was_meant_even_from_a_subfolder(checkout):
    write(checkout / "new/untracked.c", "x")
    found = check(checkout / "core", "*/scripts", "Tools/*", "app/[id]/*", "new")
    for fix in ("write */scripts/*", "case matters", "write app/[[]id]/*", "write new/*", "4 problems"):
        assert fix in found


def test_files_submodules_and_files_to_come_pass(checkout):
    good = ["tools/scripts/*", "README.md", "vendor/lib", "vendor/lib/src/*", "app/@(auth)/*", "later/*", "*.rs"]
    assert "0 problems" in check(checkout, *good, status=0)


def test_other_tools_spellings_are_named_without_a_checkout(tmp_path):
    patterns = ["packages/one/**!(*.md|*.css)", "src/+(a)/*", "a|b", "^src/.*", "a//b", "a/../b", "src/* ", "[^a]*", ""]
    found = check(tmp_path, *patterns)
    assert [pattern for pattern in patterns if repr(pattern) not in found] == []


def test_sources_get_the_findings_that_stop_other_patterns_from_loading(tmp_path):
    patterns = ["src/", "./src/*", "/src/*", "**/a.c", "!a", "*.{c,h}"]
    found = check(tmp_path, *patterns, place="stages.core")
    assert [pattern for pattern in patterns if repr(pattern) not in found] == []


def test_a_pattern_that_merely_matches_nothing_is_worth_a_warning(checkout, monkeypatch):
    check(checkout, "tools/scirpts/*", "scripts/*", "tools/*", "vendor/lib/src/*", "tools/scripts")
    rules = load_rules(checkout / "pack")
    assert list(unmatched_patterns(rules, checkout_files())) == []
    monkeypatch.chdir(checkout)
    named = [message.split("'")[1] for _, message in unmatched_patterns(rules, checkout_files())]
    assert named == ["tools/scirpts/*", "scripts/*"]
