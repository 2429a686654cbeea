"""The labels of a merge group, which come from its pull requests."""

import pytest
from support.github import error
from support.running import write
from support.workspace import HOME

PACK = """
format = 2
labels.slow = "Runs the slow tests"
jobs.slow = { when = { labels = "slow" }, run = "make slow" }
"""


class Queue:
    """A queue of pull requests, each with a label of its own. Every entry has two commits, as after a rebase."""

    def __init__(self, workspace, github, labels, base="main"):
        self.workspace, self.github, self.repo = workspace, github, github.repos[HOME]
        self.groups = []
        tip = self.repo.commit(base, {"a": "a"})
        for label in labels:
            number = self.repo.open_pull(f"topic-{label}", labels=[label])["number"]
            branch = f"gh-readonly-queue/{base}/pr-{number}-{tip}"
            group = {"base_ref": f"refs/heads/{base}", "base_sha": tip, "head_ref": f"refs/heads/{branch}"}
            self.repo.commit(branch, {label: "1"}, parent=tip)
            tip = self.repo.commit(branch, {label: "2"})
            self.groups.append(group | {"head_sha": tip})

    def plan(self, place, pack=PACK, **variables):
        rules = {"CONTROL_PLANE_RULES": write("pack/pack.toml", pack).parent.absolute()}
        payload = {"merge_group": self.groups[place]}
        return self.workspace.configure("merge_group", payload, **self.github.env | rules | variables)

    def delete_branch(self, place):
        del self.repo.branches[self.groups[place]["head_ref"].removeprefix("refs/heads/")]


@pytest.mark.parametrize("base", ["main", "release/pr-9-a"])
@pytest.mark.parametrize(("place", "labels"), [(0, ["a"]), (1, ["a", "slow"]), (2, ["a", "c", "slow"])])
def test_a_group_has_the_labels_of_its_own_and_earlier_entries(workspace, github, base, place, labels):
    run = Queue(workspace, github, ["a", "slow", "c", "later"], base).plan(place)
    assert run.facts["labels"] == labels
    assert "labels_unknown" not in run.facts
    assert (run.plan["jobs"]["slow"]["action"] == "run") == ("slow" in labels)
    assert len([path for _, path in github.requests if path.endswith("/labels")]) == len(labels)


def test_an_entry_that_has_been_merged_is_no_part_of_the_group(workspace, github):
    queue = Queue(workspace, github, ["slow", "b"])
    queue.repo.branches["main"] = queue.groups[0]["head_sha"]
    queue.delete_branch(0)
    assert queue.plan(1).facts["labels"] == ["b"]


@pytest.mark.parametrize("fault", ["no token", "no permission", "lost branch", "odd name", "too many commits"])
def test_labels_that_cannot_be_read_are_unknown(workspace, github, fault):
    queue = Queue(workspace, github, [f"l{n}" for n in range(127 if fault == "too many commits" else 2)])
    if fault == "no permission":
        github.before = lambda _, __, path: error(403, "no") if path.endswith("/labels") else None
    elif fault == "lost branch":
        queue.delete_branch(0)
    elif fault == "odd name":
        queue.groups[-1]["head_ref"] = "refs/heads/queue"
    run = queue.plan(-1, **{"GITHUB_TOKEN": ""} if fault == "no token" else {})
    assert "the labels of the queued pull requests are unknown" in run.warnings
    assert run.facts["labels_unknown"] is True
    assert run.plan["jobs"]["slow"]["action"] == "run"


def test_a_pack_without_labels_asks_for_none(workspace, github):
    Queue(workspace, github, ["a"]).plan(0, 'format = 2\njobs.lint.run = "make lint"')
    assert [path for _, path in github.requests if "/compare/" not in path] == []
