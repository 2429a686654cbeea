"""`check` compares the pack with the checkout's own files."""

from support.running import cli, write


def test_a_fixture_that_fails_only_in_this_checkout_is_told_from_a_faulty_one():
    write(
        "pack/pack.toml",
        """format = 2
facts.is_frozen = { file = "state.json", pick = "frozen", as = "boolean" }
error = [{ why = "It is frozen.", when = { is_frozen = true } }]
jobs.build.run = "make"
""",
    )
    write("state.json", {"frozen": True})
    path = write("cases/a.json", {"event": "push", "expect": {"build": "run"}})
    assert "a.json: it fits the pack, but not this checkout" in cli("check", "--rules", "./pack", path, status=1).stdout


def test_a_faulty_fixture_hides_no_other_finding(tmp_path):
    write("cases/a.json", {"event": "push", "expect": {"buidl": "run"}})
    write("cases/b.json", {"event": "push", "expect": {"build": "skip"}})
    done = cli("check", "--rules", "starter", "cases", status=2)
    assert "a.json: it expects something of an unknown job group 'buidl'" in done.stderr
    assert "b.json: build should be skip" in done.stdout
