"""The step summary: what a run does, or why it could not be planned."""

from control_plane.errors import ControlPlaneError, InputError, clip
from control_plane.report.document import Bullets, Heading, first, to_markdown
from control_plane.report.outputs import SUMMARY_BYTES


def error_summary(error: ControlPlaneError) -> str:
    """The summary of a run that has no plan."""
    lines = first([clip(str(line), 2000) for line in error.args], 50)
    advice = "Correct that, then start the run again." if isinstance(error, InputError) else "A re-run may succeed."
    return to_markdown(
        [Heading("Nothing runs, because this run could not be planned"), Bullets(lines), advice], SUMMARY_BYTES
    )
