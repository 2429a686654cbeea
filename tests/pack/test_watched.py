"""Pruning keeps a job group that runs because of the paths that changed."""

import pytest
from support.running import plan, running, write

from control_plane import load_rules

PACK = """
format = 2
pruning = "apply"
components.core.paths = ["core/**"]
components.api = { paths = ["api/**"], needs = ["core"] }
components.site.paths = ["site/**"]
facts.api_changed = { when = { changed = "api" } }
jobs.always.run = "make"
jobs.named = { when = { affected = "api" }, run = "make" }
jobs.through_a_fact = { when = { api_changed = true }, run = "make" }
jobs.after = { needs = ["named"], run = "make" }
jobs.each = { matrix.component = "affected", run = "make" }
"""


@pytest.mark.parametrize(
    ("path", "groups"),
    [
        ("api/a", {"named", "through_a_fact", "after", "each"}),
        ("core/a", {"named", "after", "each"}),
        ("site/a", {"each"}),
        ("other", {"always", "named", "after", "each"}),
    ],
)
def test_a_component_affects_the_groups_that_ask_about_it(path, groups):
    assert running(plan(rules=load_rules(write("ci/pack.toml", PACK).parent), paths=[path])) == groups
