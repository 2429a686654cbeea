"""What a reconciler decided, and how that is shown."""

import json
from dataclasses import dataclass, field
from typing import Any

from control_plane.common.escaping import log_json
from control_plane.errors import ControlPlaneError
from control_plane.report.document import count, show


@dataclass
class Report:
    applying: bool
    steps: list[dict[str, Any]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def plan(self, subject: str, action: str, repository: str, description: str) -> dict[str, Any]:
        """Add a step. Whoever takes it sets its status to done or failed, and may give it a `preview` of lines."""
        step = {"subject": subject, "action": action, "repository": repository, "description": description}
        self.steps.append(step | {"status": "not taken" if self.applying else "planned"})
        return self.steps[-1]

    def finish(self, style: str) -> int:
        if style == "json":
            data = {"applied": self.applying, "steps": self.steps, "notes": self.notes, "errors": self.errors}
            print(log_json(json.dumps(data, indent=2)))
        else:
            show([*self.notes, *self._lines()])
        if self.errors:
            raise ControlPlaneError(*self.errors)
        return 0

    def _lines(self) -> list[str]:
        lines = []
        for step in self.steps:
            lines.append(f"{step['status']}: {step['subject']}: {step['description']} in {step['repository']}")
            lines += [f"    {line}" for line in step.get("preview", ())]
        if self.steps and not self.applying:
            lines.append(f"Dry run: {count(len(self.steps), 'step')}, none taken. Add --apply to take them.")
        if not self.steps and not self.errors:
            lines.append("Nothing to do.")
        return lines
