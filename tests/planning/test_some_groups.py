"""Planning only some job groups, as the summary does to try a label."""

from support.running import write

from control_plane import Facts, load_rules
from control_plane.planning.planner import Planner

PACK = """format = 2
ignore = ["docs/**"]
skip = [{ when.relevant_change = false }]
jobs.build.run = "make"
jobs.test = { needs = ["build"], run = "make test" }
jobs.docs.run = "docs/build.sh"
"""


def test_a_path_that_only_another_group_uses_still_keeps_the_run_from_being_skipped():
    planner = Planner(load_rules(write("pack/pack.toml", PACK).parent))
    facts = Facts(event="pull_request", changed_paths=["docs/build.sh"], used_paths={"docs": ["docs/build.sh"]})
    jobs = planner.for_groups(["test"]).evaluate(facts).reused.jobs
    assert {group: job.action for group, job in jobs.items()} == {"build": "run", "test": "run"}
