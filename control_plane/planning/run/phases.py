"""Wraps each phase that is worth remembering in its own memory."""

from control_plane.model.phases import PlatformsByName
from control_plane.planning.estimate import end_minutes, estimate, run_total
from control_plane.planning.expand import expand
from control_plane.planning.finish import finish
from control_plane.planning.impact import Starts, impact
from control_plane.planning.jobs.outline import outline_of, skipped_outline
from control_plane.planning.keys.parts import Reach, rows_wanted_regardless
from control_plane.planning.keys.stated_names import stated_names
from control_plane.planning.labels.asked_for import with_asked_for
from control_plane.planning.optimize.build import build_of
from control_plane.planning.optimize.proofs import trusted_run
from control_plane.planning.optimize.prune import prune
from control_plane.planning.outputs.final_work import FinalWork
from control_plane.planning.outputs.fingerprint import fingerprint
from control_plane.planning.outputs.step_outputs import pack_notes
from control_plane.planning.paths.impact_graph import impact_graphs
from control_plane.planning.policy import after_pull_request, read_policy
from control_plane.planning.run.memory import Remembered
from control_plane.planning.select_jobs import select_jobs
from control_plane.planning.select_targets import report_targets, select_targets
from control_plane.planning.settings import Request, read_settings
from control_plane.planning.work_keys import stage_needs


class Phases:
    """The phases of one planner. Each is called as the function of its name is, and gives the same result."""

    def __init__(self) -> None:
        self.read_settings = Remembered(read_settings, by_value=(Request,))
        self.impact_graphs = Remembered(impact_graphs)
        self.impact = Remembered(impact, by_value=(Starts,))
        self.select_targets = Remembered(select_targets)
        self.read_policy = Remembered(read_policy)
        self.report_targets = Remembered(report_targets)
        self.expand = Remembered(expand)
        self.select_jobs = Remembered(select_jobs)
        self.outline_of = Remembered(outline_of)
        self.skipped_outline = Remembered(skipped_outline)
        self.after_pull_request = Remembered(after_pull_request, by_value=(str,))
        self.finish = Remembered(finish)
        self.estimate = Remembered(estimate)
        self.end_minutes = Remembered(end_minutes, by_value=(tuple,))
        self.stage_needs = Remembered(stage_needs)
        self.stated_names = Remembered(stated_names)
        self.reach = Remembered(Reach)
        self.rows_wanted_regardless = Remembered(rows_wanted_regardless)
        self.with_asked_for = Remembered(with_asked_for)
        self.prune = Remembered(prune, by_value=(PlatformsByName,))
        self.build_of = Remembered(build_of)
        self.trusted_run = Remembered(trusted_run)
        self.run_total = Remembered(run_total)
        self.fingerprint = Remembered(fingerprint, by_value=(FinalWork,))
        self.pack_notes = Remembered(pack_notes, by_value=(FinalWork,))
