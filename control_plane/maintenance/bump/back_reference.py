"""Works out the pull request that points an upstream's CI back at the commit which has its bump."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from control_plane.errors import ControlPlaneError, clip
from control_plane.maintenance.bump.answers import PullRequest, Relation
from control_plane.maintenance.bump.pinned_files import PinnedFile, PinnedFiles
from control_plane.maintenance.bump.pins import PinKind, lines_naming
from control_plane.maintenance.bump.proposals import Branch, Description, Proposal, State
from control_plane.maintenance.bump.repository import Repository
from control_plane.maintenance.bump.series import Series, observe
from control_plane.maintenance.bump.wanted import Submodule
from control_plane.model.bumps import BackReference, bump_branch

# A run may be deleted, never start, or stay queued for good. After this long, a back-reference goes on without it.
MAX_WAIT_FOR_RUN = datetime.timedelta(days=2)


@dataclass(frozen=True, kw_only=True)
class _Destination:
    """Where the upstream's pins are to point."""

    commit: str
    run_id: str | None = None  # None leaves the pinned run as it is.
    remark: str = ""
    must_wait: bool = False  # The commit's run may still pass.


class BackReferenceLine:
    """The pull requests in one submodule's upstream that move its pins of the home repository."""

    def __init__(self, submodule: Submodule, spec: BackReference) -> None:
        self._submodule = submodule
        self._spec = spec
        self._home = submodule.home
        self._upstream = submodule.upstream
        self._base = submodule.planner.program.bump[submodule.path].branch
        self._reader = PinnedFiles(upstream=self._upstream, home=self._home, spec=spec)
        home_name = self._home.name.partition("/")[2]
        self._branch_prefix = bump_branch(home_name.lower(), "")

    def observe(self) -> tuple[Repository, State]:
        """Read what is open upstream, and work out what should be."""
        newest = self._home.tip(self._home.default_branch())
        commit = self._home.last_change(self._submodule.path, newest)
        upstream_tip = self._upstream.tip(self._base)
        files = self._reader.read(upstream_tip)
        state = State(repository=self._upstream.name)

        behind = self._commits_behind(files, commit)
        if behind:
            destination = self._destination(files, behind, commit, newest)
            if destination.must_wait:
                state.notes.append(destination.remark)
                return self._upstream, state
            if destination.commit != commit:
                behind = self._commits_behind(files, destination.commit)
            edited = self._edited_texts(files, behind, destination)
            state.notes += self._lines_left_behind(files, edited, behind)
            state.wanted = self._proposal(destination, edited, upstream_tip)
        else:
            state.notes.append(f"{self._upstream.name} already points at {commit[:7]} or later")

        why_stale = partial(self._why_stale, state.wanted)
        is_untouched = partial(self._moves_only_pins, files)
        series = Series(self._branch_prefix, self._base, upstream_tip, why_stale, is_untouched)
        return self._upstream, observe(self._upstream, state, series)

    def _commits_behind(self, files: Sequence[PinnedFile], commit: str) -> set[str]:
        """Return the pinned commits to move. One that someone has already moved past `commit` is not moved back."""
        pinned: set[str] = set()
        for file in files:
            pinned.update(pin.value for pin in file.pins if pin.kind is not PinKind.RUN_ID_KEY)
        return {value for value in sorted(pinned) if self._is_behind(value, commit)}

    def _is_behind(self, pinned: str, commit: str) -> bool:
        if not pinned:
            return True
        relation = self._home.relation(commit, pinned)
        if relation == Relation.UNRELATED:
            where = f"{self._upstream.name} pins {clip(pinned, 60)}, which {self._home.name} does not have"
            raise ControlPlaneError(f"{where}; correct that pin by hand")
        return relation in (Relation.BEHIND, Relation.DIVERGED)

    def _destination(self, files: Sequence[PinnedFile], behind: set[str], commit: str, newest: str) -> _Destination:
        """Return the commit to point at, with its successful run if the upstream pins one beside it."""
        pins = [pin for file in files for pin in file.pins]
        moves_commit_key = any(pin.kind is PinKind.COMMIT_KEY and pin.value in behind for pin in pins)
        if not self._spec.run_id_key or not moves_commit_key:
            return _Destination(commit=commit)

        built = self._home.first_built(self._spec.workflow, commit, newest)
        runs = self._home.push_runs(self._spec.workflow, built)
        passed = [run.id for run in runs if run.status == "completed" and run.conclusion == "success"]
        if passed:
            run_id = str(max(passed))
            return _Destination(commit=built, run_id=run_id, remark=f"Its baseline is run {run_id}.")

        if runs:
            awaited_since = [run.created_at for run in runs if run.status != "completed"]
        else:
            awaited_since = [self._home.date_of(built)]
        now = datetime.datetime.now(datetime.UTC)
        if any(now - since < MAX_WAIT_FOR_RUN for since in awaited_since):
            remark = f"the back-reference waits for {self._spec.workflow} to finish on {built[:7]}"
            return _Destination(commit=built, remark=remark, must_wait=True)
        remark = "GitHub has no successful run of that commit, so the baseline run id is emptied."
        return _Destination(commit=built, run_id="", remark=remark)

    def _edited_texts(self, files: Sequence[PinnedFile], behind: set[str], destination: _Destination) -> dict[str, str]:
        """Return the new text of each file in which a pin moves, by its path."""
        edited = {}
        for file in files:
            new_values = {}
            for pin in file.pins:
                if pin.kind is not PinKind.RUN_ID_KEY and pin.value in behind:
                    new_values[pin] = destination.commit
                elif pin.kind is PinKind.RUN_ID_KEY and destination.run_id is not None:
                    new_values[pin] = destination.run_id
            if new_values:
                edited[file.path] = self._reader.moved(file, new_values, self._submodule.date)
        return edited

    def _lines_left_behind(self, files: Sequence[PinnedFile], edited: dict[str, str], behind: set[str]) -> list[str]:
        """Return a note for each line that still names an old commit after the edits."""
        advice = "in a comment or in a file that is not valid YAML; move it by hand if it matters"
        notes = []
        for file in files:
            text = edited.get(file.path, file.text)
            for line in lines_naming(text, behind):
                notes.append(
                    f"line {line} of {file.path} in {self._upstream.name} still names the old commit, {advice}"
                )
        return notes

    def _proposal(self, destination: _Destination, edited: dict[str, str], upstream_tip: str) -> Proposal:
        home_name = self._home.name
        short_commit = destination.commit[:7]
        link = f"[{short_commit}]({self._submodule.server_url}/{home_name}/commit/{destination.commit})"
        purpose = f"Points CI at {link} of {home_name}, which has the bump of `{self._submodule.path}`."
        body = f"{purpose} {destination.remark}".strip()
        return Proposal(
            branch=self._branch_prefix + short_commit,
            title=f"Update {home_name} to {short_commit}",
            describe=partial(Description, body=body),
            base=self._base,
            parent=upstream_tip,
            tree=[{"path": path, "mode": "100644", "type": "blob", "content": text} for path, text in edited.items()],
        )

    def _why_stale(self, wanted: Proposal | None, pull: PullRequest, _branch: Branch) -> str:
        """Say why a pull request should be closed, or return empty text."""
        if wanted and pull.head.ref == wanted.branch:
            return ""
        return f"Closing: a later commit of {self._home.name} takes the place of this one."

    def _moves_only_pins(
        self, files: Sequence[PinnedFile], _branch: str, start: str, end: str, paths: Sequence[str]
    ) -> bool:
        """Tell whether a branch changes nothing but pins, so that deleting it loses nobody's work."""
        pinned_paths = {file.path for file in files}
        if not paths or not pinned_paths.issuperset(paths):
            return False
        return self._reader.differ_only_in_pins(paths, start, end)
