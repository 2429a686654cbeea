"""`control-plane labels`."""

import json
import re

from support.running import RULES, cli, plan, write


def labels(pack, *arguments):
    return cli("labels", "--rules", write("ci/pack.toml", pack).parent, *arguments)


def test_every_declared_label_is_listed_with_its_help():
    text = cli("labels").stdout
    assert all(label.setting.help in text for label in RULES.labels.values())
    assert re.search(r"ci:test:<family> +Add that family", text)
    assert "<test_filter> is one of quick, standard, comprehensive, full" in text


def test_the_json_fits_github_and_the_planner_knows_every_label_in_it():
    done = cli("labels", "--format", "json")
    found = json.loads(done.stdout)
    names = [label["name"] for label in found]
    assert len(set(names)) == len(names)
    assert {"ci:skip", "gfx950", "ci:test:gfx950", "test:rccl", "test_runner:oem"} <= set(names)
    for label in found:
        assert list(label) == ["name", "color", "description"]
        assert len(label["name"]) <= 50
        assert 0 < len(label["description"]) <= 100
        assert re.fullmatch("[0-9a-f]{6}", label["color"])
    compatible = [name for name in names if name != "ci:exactly"]
    assert [warning for warning in plan(*compatible).warnings if "unknown" in warning] == []


def test_what_github_would_refuse_is_mended_or_left_out_with_a_warning():
    pack = f"""format = 2
    jobs.a.run = "true"
    [labels]
    {"x" * 51} = "Too long a name"
    {"y" * 50} = "🚀 Fast\\nand {"z" * 100}"
    "ticket:*" = {{ fact = "tickets" }}
    """
    done = labels(pack, "--format", "json")
    [label] = json.loads(done.stdout)
    assert (label["name"], label["description"]) == ("y" * 50, f"Fast and {'z' * 90}…")
    assert [
        part for part in ("50 characters", "100 characters", "ticket:* is left out") if part not in done.stderr
    ] == []


def test_a_label_with_no_help_is_described_and_coloured_by_what_it_does():
    pack = """format = 2
    labels = { go = {}, stop = {}, other = {} }
    jobs.a = { run = "true", switch = { on = "go", off = "stop" } }
    """
    found = json.loads(labels(pack, "--format", "json").stdout)
    assert [label["description"] for label in found] == ["Run a", "Skip a", "Read by the CI rules"]
    assert len({label["color"] for label in found}) == 3


def test_markdown_keeps_the_packs_words_as_text():
    pack = 'format = 2\njobs.a.run = "true"\nlabels."a|b" = "<b>@all</b>"'
    assert "| a\\|b | &lt;b&gt;@\u200ball&lt;/b&gt; |" in labels(pack, "--format", "markdown").stdout


def test_a_child_and_a_pack_with_no_labels():
    assert "ci:build-jax" in labels('format = 2\nextends = "therock"').stdout
    assert "has no labels" in labels('format = 2\njobs.a.run = "true"').stdout
    assert json.loads(labels('format = 2\njobs.a.run = "true"', "--format", "json").stdout) == []
