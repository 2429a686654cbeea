"""`check` on path patterns that load but never match."""

import pytest
from support.running import cli, write


def check(folder, *patterns, status=1):
    listed = "".join(f"\n  '{pattern}'," for pattern in patterns)
    text = f'format = 2\njobs.a.when.affected = "a"\ncomponents.a.paths = [{listed}\n]'
    pack = write(folder / "pack/pack.toml", text).parent
    return cli("check", "--rules", pack, "--strict", cwd=folder, status=status).stdout


@pytest.fixture
def checkout(workspace):
    files = ["tools/scripts/a.sh", "app/[id]/page.js", "app/@(auth)/page.js"]
    workspace.commit(dict.fromkeys(files, "x"), gitlinks={"vendor/lib": "1" * 40})
    return workspace.root


def test_the_checkout_shows_what_was_meant_even_from_a_subfolder(checkout):
    write(checkout / "new/untracked.c", "x")
    found = check(checkout / "core", "Tools/**", "*.c")
    assert "case matters" in found
    assert "write **/*.c" in found


def test_a_pattern_that_merely_matches_nothing_is_a_warning_for_a_pack_in_the_checkout(checkout, tmp_path):
    patterns = ("tools/scirpts/*", "scripts/*", "tools/**", "vendor/lib/src/*")
    lines = check(checkout, *patterns).splitlines()
    assert [line.split("'")[1] for line in lines if "matches no file" in line] == ["tools/scirpts/*", "scripts/*"]
    (checkout / "pack").rename(tmp_path / "elsewhere")
    assert "matches no file" not in cli("check", "--rules", tmp_path / "elsewhere", cwd=checkout).stdout


def test_a_child_does_not_answer_for_the_patterns_that_it_inherits(checkout):
    write(checkout / "pack/pack.toml", 'format = 2\nextends = "therock"')
    (checkout / "BUILD_TOPOLOGY.toml").unlink()
    assert "0 problems, 0 warnings" in cli("check", "--rules", "pack", "--strict", cwd=checkout).stdout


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
def test_check_names_a_pattern_of_another_dialect_on_its_line(checkout, pattern, fix):
    found = check(checkout, "README.md", pattern, status=1)
    assert f"problem: {checkout}/pack/pack.toml:5: the pattern {pattern!r} never matches" in found
    assert fix in found


def test_check_passes_what_matches_or_lies_in_a_submodule(checkout):
    patterns = ("tools/scripts", "*.md", "app/**/*.{js,ts}", "core/old.cc?", "vendor/lib/src/**", "!**/*.rst")
    assert "0 problems, 0 warnings" in check(checkout, *patterns, status=0)


def test_a_star_that_leaves_subfolders_with_no_owner_is_a_warning(checkout):
    write(checkout / "core/deep/new.c", "x")
    assert "nothing owns core/deep/new.c; write core/**" in check(checkout, "core/*", status=1)
    check(checkout, "core/*", "core/deep", status=0)
