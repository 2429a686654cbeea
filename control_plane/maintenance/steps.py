"""What a reconciler decided, and how that is shown."""

import json
from dataclasses import dataclass, field

from control_plane.common.escaping import log_json
from control_plane.errors import ControlPlaneError
from control_plane.report.document import count, show


@dataclass
class Report:
    applying: bool
    steps: list[dict[str, str]] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def plan(self, subject: str, action: str, repository: str, description: str) -> dict[str, str]:
        """Adds a step. Whoever takes it sets its status to done or failed."""
        step = {"subject": subject, "action": action, "repository": repository, "description": description}
        self.steps.append(step | {"status": "not taken" if self.applying else "planned"})
        return self.steps[-1]

    def finish(self, style: str) -> int:
        if style == "json":
            data = {"applied": self.applying, "steps": self.steps, "notes": self.notes, "errors": self.errors}
            print(log_json(json.dumps(data, indent=2)))
        else:
            lines = [f"{s['status']}: {s['subject']}: {s['description']} in {s['repository']}" for s in self.steps]
            if not self.steps:
                lines += [] if self.errors else ["Nothing to do."]
            elif not self.applying:
                lines.append(f"Dry run: {count(len(self.steps), 'step')}, none taken. Add --apply to take them.")
            show([*self.notes, *lines])
        if self.errors:
            raise ControlPlaneError(*self.errors)
        return 0
