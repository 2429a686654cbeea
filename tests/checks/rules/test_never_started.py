"""`check` finds the job groups that no workflow ever starts."""

import pytest
from support.running import cli, cli_plan, write

PACK = 'format = 2\njobs.unit.run = "make test"\n'
CI = 'workflows."ci.yml" = { on = { pull_request = {}, push.branches = ["main"] } }\n'
SCHEDULE = 'on.schedule = [{ cron = "0 2 * * *" }]'
BY_HAND = "on: EVENT\njobs:\n  setup:\n    steps:\n      - run: configure_multi_arch_ci\n"
BY_HAND += "        env: {CONTROL_PLANE_RULES: pack}\n"


def check(text, *, status, pack=PACK):
    write("pack/pack.toml", pack + text)
    return cli("check", "--rules", "pack", status=status).stdout


def test_a_group_that_is_in_no_workflow():
    text = 'jobs.slow.run = "make slow"\nworkflows."ci.yml" = { on = "push", jobs = ["unit"] }\n'
    assert "pack.toml:3: slow never runs: it is in no workflow; add it to the `jobs` of ci.yml" in check(text, status=1)
    plan = cli_plan("--rules", "pack", "--workflow", "ci.yml", "--event", "push")
    assert plan["jobs"]["slow"]["action"] == "skip"
    check(text + f'workflows."night.yml" = {{ {SCHEDULE}, jobs = ["slow"] }}', status=0)


@pytest.mark.parametrize("workflows", [CI, ""], ids=["declared", "generated with the default triggers"])
@pytest.mark.parametrize("event", ["schedule", "release", "workflow_dispatch"])
def test_a_group_that_waits_for_an_event_that_no_workflow_has(workflows, event):
    found = check(f'jobs.slow = {{ run = "a", when.event = "{event}" }}\n{workflows}', status=1)
    assert f"slow never runs: it waits for {event}, which does not start" in found
    assert "1 problem" in found


@pytest.mark.parametrize(
    "text",
    [
        'facts.night.when.event = "schedule"\njobs.slow.when.night = true',
        'jobs.slow.unless.event = ["push", "pull_request", "merge_group"]',
        'jobs.slow.switch.on = [{ when.event = "schedule" }]',
        'jobs.slow = { row.a = "b", drop = [{ unless.event = "schedule" }] }',
        "jobs.slow.when.tag = true",
        'jobs.slow.when = { event = "push", base_ref = "release" }',
        'labels.go = ""\njobs.slow.when = { event = "push", labels = "go" }',
        'jobs.night.when.event = "schedule"\njobs.slow.needs = ["night"]',
        'jobs.slow.on_demand = true\njobs.night = { when.event = "schedule", needs = ["slow"] }',
        f'jobs.slow.when.event = "schedule"\nworkflows."night.yml" = {{ {SCHEDULE}, jobs = ["unit"] }}',
    ],
)
def test_other_ways_to_wait_in_vain(text):
    assert "slow never runs" in check(CI + text, status=1)


@pytest.mark.parametrize(
    "text",
    [
        f'jobs.slow.when.event = "schedule"\nworkflows."night.yml".{SCHEDULE}',
        'jobs.slow.when.event = "schedule"\nworkflows."called.yml".on = "workflow_call"',
        'jobs.slow.when.event = ["schedule", "push"]',
        'jobs.slow.when.event = "merge_group"',
        'jobs.slow.when = { event = "pull_request", base_ref = "release" }',
        'jobs.slow.when.tag = true\nworkflows."tag.yml".on.push.tags = ["v*"]',
        'labels.go = ""\njobs.slow = { when.event = "schedule", switch.on = "go" }',
        'jobs.slow.on_demand = true\njobs.user.needs = ["slow"]',
        "jobs.slow.switch.default = false",
    ],
)
def test_a_group_that_can_run_or_is_off_on_purpose_passes(text):
    check(CI + text, status=0)


def test_a_workflow_that_lacks_the_groups_producer():
    text = 'jobs.slow.needs = ["unit"]\nworkflows."a.yml" = { on = "push", jobs = ["unit"] }\n'
    assert "b.yml lacks a group" in check(text + 'workflows."b.yml" = { on = "push", jobs = ["slow"] }', status=1)


def test_the_triggers_of_workflows_written_by_hand_count():
    pack = 'format = 2\njobs.slow.when.event = "schedule"\n'
    check("", pack=pack, status=0)  # Nothing says yet what starts the planner.
    write(".github/workflows/ci.yml", BY_HAND.replace("EVENT", "push"))
    assert "it waits for schedule, which does not start ci.yml" in check("", pack=pack, status=1)
    write(".github/workflows/night.yml", BY_HAND.replace("EVENT", "schedule"))
    check("", pack=pack, status=0)
    check(CI, pack=pack, status=0)


def test_a_child_may_leave_out_what_it_inherits():
    check('workflows."ci.yml" = { on = "push", jobs = ["build"] }', pack='format = 2\nextends = "starter"\n', status=0)
