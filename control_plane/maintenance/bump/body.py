"""A bump's preview and the body of its pull request: the commits that it takes, and the work that it starts."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from control_plane.common.escaping import markdown, one_line
from control_plane.errors import clip
from control_plane.maintenance.bump.answers import Comparison, Relation
from control_plane.maintenance.bump.proposals import Description
from control_plane.planning.planner import Evaluation
from control_plane.report.costs import price_notes
from control_plane.report.document import Block, Heading, count, first, to_markdown
from control_plane.report.summary.coverage import target_table
from control_plane.report.summary.overview import group_table, opening

MAX_BODY = 65_536  # GitHub refuses a longer one. The limits below keep the two lists within it, even when escaped.
MAX_COMMITS = 50
MAX_SUBJECT = 120
MAX_WORKFLOWS = 15
MAX_WORKFLOW_LINE = 300
_CAUTIONS = {
    Relation.DIVERGED: "The present pin is not on that branch: check that none of its commits is lost.",
    Relation.UNRELATED: "The present pin is gone from upstream, or shares no history with that branch. Its history was "
    "probably rewritten, so the commits cannot be listed: check that none of the pin's is lost.",
}
_ISSUE_NUMBER = re.compile(r"(#|\bgh-)(?=\d)", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class BumpSummary:
    """All that is told about one bump."""

    path: str
    upstream_url: str
    pin: str
    latest: str
    comparison: Comparison
    runs: Sequence[Evaluation]
    why_unplanned: str = ""  # Set if the runs could not be planned.

    def describe(self) -> Description:
        return Description(body=self._body(), preview=self._preview())

    def _body(self) -> str:
        parts = [self._purpose(), _CAUTIONS.get(self.comparison.relation, "")]
        if self.comparison.total:
            parts.append(f"### {self._commits_heading()}")
            parts.append("\n".join(self._commit_line(sha, subject) for sha, subject in self._newest_commits()))
        parts.append("### What it starts")
        parts.append("\n".join(f"- {_inert(line)}" for line in self._workflow_lines()))
        start = "\n\n".join(filter(None, parts)) + "\n\n"
        details = [block for run in self.runs for block in _details(run)]
        # The first block of a document is set larger than the rest, so an empty one leads.
        return start + to_markdown(["", *details], MAX_BODY - len(start.encode()))

    def _preview(self) -> list[str]:
        lines = []
        if self.comparison.relation in _CAUTIONS:
            lines.append(_CAUTIONS[self.comparison.relation])
        if self.comparison.total:
            lines.append(f"{self._commits_heading()}: {self._compare_url()}")
            lines += [f"  {sha[:7]} {subject}" for sha, subject in self._newest_commits()]
        return [*lines, "What it starts:", *(f"  {line}" for line in self._workflow_lines())]

    def _purpose(self) -> str:
        link = f"[{self.pin[:7]}...{self.latest[:7]}]({self._compare_url()})"
        if self.comparison.relation == Relation.UNRELATED:
            link = f"[{self.latest[:7]}]({self.upstream_url}/commit/{self.latest})"
        return f"Bumps `{self.path}` to the tip of its upstream branch: {link}."

    def _compare_url(self) -> str:
        return f"{self.upstream_url}/compare/{self.pin}...{self.latest}"

    def _commits_heading(self) -> str:
        listed = len(self._newest_commits())
        heading = f"It takes {count(self.comparison.total, 'commit')}"
        if 0 < listed < self.comparison.total:
            return f"{heading}, of which these are the newest {listed}"
        return heading

    def _newest_commits(self) -> list[tuple[str, str]]:
        newest = reversed(self.comparison.commits[-MAX_COMMITS:])
        return [(commit.sha, clip(one_line(commit.subject), MAX_SUBJECT)) for commit in newest]

    def _commit_line(self, sha: str, subject: str) -> str:
        return f"- [{sha[:7]}]({self.upstream_url}/commit/{sha}) {_inert(subject)}"

    def _workflow_lines(self) -> list[str]:
        if self.why_unplanned:
            return [f"The jobs and hours are not known: {clip(self.why_unplanned, 500)}"]
        lines = [clip(_workflow_line(run), MAX_WORKFLOW_LINE) for run in self.runs]
        return first(lines, MAX_WORKFLOWS) or ["It starts no workflow that plans with these rules."]


def _workflow_line(run: Evaluation) -> str:
    workflow = run.facts.workflow
    sentence = opening(run).text
    if not workflow or f" in {workflow}:" in sentence:
        return sentence
    return f"{workflow}: {sentence}"


def _details(run: Evaluation) -> list[Block]:
    if not run.cells:
        return []
    heading = Heading(run.facts.workflow or "The plan")
    return [heading, target_table(run), group_table(run), *price_notes(run.cost.total)]


def _inert(text: str) -> str:
    """Write others' text as Markdown that mentions nobody and refers to no issue.

    A code span would not do: a squash merge can make the body a commit's message, where `Fixes #1` closes an issue.
    """
    return _ISSUE_NUMBER.sub("\\1\u200b", markdown(text))
