"""What should be open for one submodule: a bump here, and a back-reference upstream."""

import fnmatch
import re
from dataclasses import dataclass

from control_plane.engine.facts import Facts
from control_plane.engine.labels import bump_branch
from control_plane.engine.planner import Planner
from control_plane.errors import ControlPlaneError, ServiceError, clip
from control_plane.render.document import Heading, to_markdown
from control_plane.render.plan_view import group_table
from control_plane.upkeep.back_reference import BackReference, Pin, find_pins, move_pins
from control_plane.upkeep.proposals import Proposal, State
from control_plane.upkeep.repository import PullRequest, Repository

BODY_BYTES = 60_000


@dataclass
class Submodule:
    path: str
    planner: Planner
    home: Repository
    upstream: Repository
    server_url: str
    date: str

    def bump(self) -> tuple[Repository, State]:
        spec, home = self.planner.rules.bump[self.path], self.home
        base = home.default_branch()
        tip = home.tip(base)
        pin, latest = home.gitlink(self.path, tip), self.upstream.tip(spec.branch)
        state = State(
            home.name, None, spec.labels, why_stale=f"Closing: `{base}` now pins {pin[:7]}, so this bump is stale."
        )
        relation = self.upstream.relation(pin, latest)
        if relation in ("identical", "behind"):
            state.notes.append(f"the pin {pin[:7]} is {'current' if relation == 'identical' else 'ahead of upstream'}")
        else:
            branch, title = bump_branch(self.path, latest), f"Bump {self.path} from {pin[:7]} to {latest[:7]}"
            gitlink = {"path": self.path, "mode": "160000", "type": "commit", "sha": latest}
            body = self._body(pin, latest, branch, base, diverged=relation == "diverged")
            state.wanted = Proposal(branch, title, body, base, tip, [gitlink])

        def is_stale(pull: PullRequest, start: str) -> bool:
            if named := re.fullmatch(r"Bump \S+ from ([0-9a-f]{7}) to [0-9a-f]{7}", pull.title):
                return named[1] != pin[:7]
            return bool(start) and home.gitlink(self.path, start) != pin

        return home, home.observe(state, bump_branch(self.path, ""), (base, tip), is_stale)

    def _body(self, pin: str, latest: str, branch: str, base: str, *, diverged: bool) -> str:
        facts = Facts(
            event="pull_request",
            changed_paths=[self.path],
            changed_submodules=[self.path],
            repository=self.home.name,
            head_ref=branch,
            base_ref=base,
            date=self.date,
        )
        outcome = self.planner.outcome(facts)
        link = f"{self.server_url}/{self.upstream.name}/compare/{pin}...{latest}"
        caution = "\n\nThe present pin is not on that branch: check that none of its commits is lost." * diverged
        families = [f"{platform}: {', '.join(targets)}" for platform, targets in outcome.plan.targets.items()]
        plan = to_markdown(
            [Heading("The plan that this pull request gets"), group_table(outcome), *families], BODY_BYTES
        )
        opening = f"Bumps `{self.path}` to the tip of its upstream branch: [{pin[:7]}...{latest[:7]}]({link})."
        return f"{opening}{caution}\n\n{plan}"

    def back_reference(self, spec: BackReference) -> tuple[Repository, State]:
        home, upstream = self.home, self.upstream
        base = self.planner.rules.bump[self.path].branch
        newest = home.tip(home.default_branch())
        commit, tip = home.last_change(self.path, newest), upstream.tip(base)
        files = self._pinned_files(spec, tip)
        pinned = {pin.value for _, pins in files.values() for pin in pins if pin.kind != "run_id_key"}
        # A pin that someone has already moved past this commit is not moved back.
        behind = {value for value in sorted(pinned) if self._is_behind(value, commit)}
        state = State(
            upstream.name, None, why_stale=f"Closing: a later commit of {home.name} takes the place of this one."
        )
        prefix = bump_branch(home.name.partition("/")[2].lower(), "")
        if not behind:
            state.notes.append(f"{upstream.name} already points at {commit[:7]} or later")
        else:
            moves_key = any(p.kind == "commit_key" and p.value in behind for _, pins in files.values() for p in pins)
            names_run = bool(spec.run_id_key) and moves_key
            commit = home.first_built(spec.workflow, commit, newest) if names_run else commit
            run_id, remark = self._baseline(spec, commit) if names_run else ("", "")
            if run_id is None:
                state.notes.append(remark)
                return upstream, state
            tree = []
            for path, (text, pins) in files.items():
                values = {pin: commit for pin in pins if pin.kind != "run_id_key" and pin.value in behind}
                values |= {pin: run_id for pin in pins if pin.kind == "run_id_key" and moves_key}
                if values:
                    moved = move_pins(text, values)
                    find_pins(
                        moved, f"{path} in {upstream.name}, once edited,", home.name, spec
                    )  # It must still parse.
                    tree.append({"path": path, "mode": "100644", "type": "blob", "content": moved})
            link = f"[{commit[:7]}]({self.server_url}/{home.name}/commit/{commit})"
            body = f"Points CI at {link} of {home.name}, which has the bump of `{self.path}`. {remark}".strip()
            state.wanted = Proposal(prefix + commit[:7], f"Update {home.name} to {commit[:7]}", body, base, tip, tree)
        current = state.wanted.branch if state.wanted else ""
        return upstream, upstream.observe(state, prefix, (base, tip), lambda pull, _: pull.head.ref != current)

    def _is_behind(self, pinned: str, commit: str) -> bool:
        try:
            return not pinned or self.home.relation(commit, pinned) in ("behind", "diverged")
        except ServiceError as error:
            if error.status != 404:
                raise
            where = f"{self.upstream.name} pins {clip(pinned, 60)}, which {self.home.name} does not have"
            raise ControlPlaneError(f"{where}; correct that pin by hand") from None

    def _baseline(self, spec: BackReference, commit: str) -> tuple[str | None, str]:
        """The id of a successful run of the commit; empty if none will come, None if one still may."""
        runs = self.home.push_runs(spec.workflow, commit)
        if good := [run.id for run in runs if (run.status, run.conclusion) == ("completed", "success")]:
            return str(max(good)), f"Its baseline is run {max(good)}."
        if not runs or any(run.status != "completed" for run in runs):
            return None, f"the back-reference waits for {spec.workflow} to finish on {commit[:7]}"
        return "", "No run of that commit succeeded, so the baseline run id is emptied."

    def _pinned_files(self, spec: BackReference, tip: str) -> dict[str, tuple[str, list[Pin]]]:
        files = {}
        for pattern in spec.files:
            folder, _, name = pattern.rpartition("/")
            for found in fnmatch.filter(self.upstream.folder(folder, tip), name):
                text = self.upstream.text(path := f"{folder}/{found}".lstrip("/"), tip)
                files[path] = text, find_pins(text, f"{path} in {self.upstream.name}", self.home.name, spec)
        kinds = {pin.kind for _, pins in files.values() for pin in pins}
        absent = [key for kind, key in spec if kind.endswith("_key") and key and kind not in kinds]
        if absent or not kinds:
            what = " or ".join(absent) or f"pin of {self.home.name}"
            where = f"{', '.join(spec.files)} of {self.upstream.name}"
            raise ControlPlaneError(f"found no {what} in {where}; add it there, or correct the pack's back_reference")
        return files
