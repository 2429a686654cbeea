"""Packs with very many components. benchmarks/bench.py times one."""

from support.packs import pack, planned


def test_a_pattern_that_every_component_negates_takes_out_only_its_own_paths():
    components = [f'components.c{number}.paths = ["p/c{number}/**", "!**/*.md"]' for number in range(300)]
    rules = pack("\n".join(["jobs.test.when.affected = true", 'components.docs.paths = "p/c7/*.md"', *components]))
    readmes = [f"p/c{number}/README.md" for number in range(300)]

    assert planned(rules, *readmes, "p/c3/a.c", "p/c30/sub/b.c").changed_components == ["docs", "c3", "c30"]
    assert planned(rules, *readmes[8:]).jobs["test"].action == "skip"
    assert len(planned(rules, "elsewhere/README.md").affected_components) == 301
