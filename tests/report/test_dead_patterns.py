"""`check` on path patterns that load but never match."""

import pytest
from support.running import cli, write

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


def test_a_pattern_that_merely_matches_nothing_is_a_warning_for_a_pack_in_the_checkout(checkout, tmp_path):
    patterns = ("tools/scirpts/*", "scripts/*", "tools/*", "vendor/lib/src/*")
    lines = check(checkout, *patterns, status=0).splitlines()
    assert [line.split("'")[1] for line in lines if "matches no file" in line] == ["tools/scirpts/*", "scripts/*"]
    (checkout / "pack").rename(tmp_path / "elsewhere")
    assert "matches no file" not in cli("check", "--rules", tmp_path / "elsewhere", cwd=checkout).stdout


def test_a_child_does_not_answer_for_the_patterns_that_it_inherits(checkout):
    write(checkout / "pack/pack.toml", 'extends = "therock"')
    (checkout / "BUILD_TOPOLOGY.toml").unlink()
    assert "0 problems, 0 warnings" in cli("check", "--rules", "pack", "--strict", cwd=checkout).stdout


def check_format_2(folder, *patterns, status):
    listed = "".join(f"\n  '{pattern}'," for pattern in patterns)
    text = f'format = 2\njobs.a.when.affected = "a"\ncomponents.a.paths = [{listed}\n]'
    write(folder / "pack/pack.toml", text)
    return cli("check", "--rules", "pack", "--strict", cwd=folder, status=status).stdout


@pytest.mark.parametrize(
    ("pattern", "fix"),
    [
        ("*.sh", "so write **/*.sh to match tools/scripts/a.sh"),
        ("tools/*.sh", "* does not cross a /, so write tools/**.sh"),
        ("tools/*", "so write tools/**"),
        ("**/scripts", "so write **/scripts/**"),
        ("tools/scripts/a.s?", "? makes the character before it optional, so write tools/scripts/a.s*"),
        ("app/[id]/**", r"so write app/\[id\]/**"),
        ("Tools/**", "case matters"),
        ("!*.sh", "so write **/*.sh"),
    ],
)
def test_format_2_names_a_pattern_of_another_dialect_on_its_line(checkout, pattern, fix):
    found = check_format_2(checkout, "README.md", pattern, status=1)
    assert f"problem: pack/pack.toml:5: the pattern {pattern!r} never matches" in found
    assert fix in found


def test_format_2_passes_what_matches_or_lies_in_a_submodule(checkout):
    patterns = ("tools/scripts", "*.md", "app/**/*.{js,ts}", "core/old.cc?", "vendor/lib/src/**", "!**/*.rst")
    assert "0 problems, 0 warnings" in check_format_2(checkout, *patterns, status=0)


def test_a_star_that_leaves_subfolders_with_no_owner_is_a_warning(checkout):
    write(checkout / "core/deep/new.c", "x")
    assert "nothing owns core/deep/new.c; write core/**" in check_format_2(checkout, "core/*", status=1)
    check_format_2(checkout, "core/*", "core/deep", status=0)
