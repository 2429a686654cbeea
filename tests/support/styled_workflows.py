"""Writes seeded random workflows, in the many ways in which people spell the same YAML."""

import random

CONDITIONS = (
    "github.event_name == 'push'",
    "github.event_name == 'push' || github.ref == 'refs/heads/next'",
    "!cancelled()",
    "always() && github.ref != 'refs/heads/next'",
    "failure() || github.event_name == 'push'",
    "(github.ref == 'refs/heads/next')",
    "false",
)
COMMENTS = ("# plain", "#no gap", "# naïve 🚀 text", "# needs: [a] && if: ${{ b }}")


class StyledWorkflow:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.indent = self.random.choice([2, 2, 3, 4])
        self.dash = self.random.choice([0, 2, self.indent])
        self.item = self.random.choice([2, 2, 4])
        self.newline = self.random.choice(["\n", "\r\n"])
        self.gap = self.random.choice([[], [""]])
        self.has_anchor = False
        self.ids = self.random.sample(
            ["build", "Lint", "unit-tests", "_docs", "e2e", "plan"], self.random.randint(1, 5)
        )

    def text(self):
        jobs = ["jobs:" + self._comment(), *self.random.choice([[], self.gap])]
        for place, job_id in enumerate(self.ids):
            jobs += self.gap if place else []
            jobs += self._inside(self._job(job_id, self.ids[:place]))
        on = self.random.choice([["on: [push, pull_request]"], ['"on":', *self._inside(["pull_request:"])]])
        parts = [["name: Démo 🚀"], on, jobs]
        self.random.shuffle(parts)
        lines = self.random.choice([[], ["---"], ["# First."]])
        for part in parts:
            lines += [*part, *self.gap]
        lines += self.random.choice([[], [], ["# Last."], ["..."]])
        start = self.random.choice(["", "", "\ufeff"])
        return start + self.newline.join(lines).rstrip() + self.random.choice(["", self.newline, self.newline * 2])

    def _job(self, job_id, earlier):
        entries = [["runs-on: ubuntu-latest" + self._comment()], self._steps()]
        if self._chance():
            entries.append([f"name: Check {job_id} ✓"])
        if earlier and self._chance():
            entries.append(self._needs(earlier))
        if self._chance():
            entries.append(self._condition())
        self.random.shuffle(entries)
        lines = []
        for entry in entries:
            lines += [*self._comment_line(), *entry]
        key = self.random.choice([job_id, f'"{job_id}"'])
        return [*self._comment_line(), f"{key}:{self._comment()}", *self._inside(lines)]

    def _steps(self):
        script = self._inside(["echo one", "# not a comment", "", "echo two"])
        last = self.random.choice([["run: make"], *([f"run: {header}", *script] for header in ("|", "|-", "|+", ">"))])
        return ["steps:", *self._items([["uses: actions/checkout@v4" + self._comment()], last])]

    def _needs(self, earlier):
        needs = self.random.sample(earlier, self.random.randint(1, len(earlier)))
        if self.random.random() < 0.25:
            spelt = "*first" if self.has_anchor else f"&first [{earlier[0]}]"
            self.has_anchor = True
            return [f"needs: {spelt}"]
        return self.random.choice(
            [
                [f"needs: {needs[0]}{self._comment()}"],
                [f"needs: '{needs[0]}'"],
                ["needs:", *self._inside([needs[0]])],
                ["needs: []"],
                [f"needs: [ {', '.join(needs)} ]{self._comment()}"],
                ["needs:", *self._inside(["[", *self._inside(f"{need},{self._comment()}" for need in needs), "]"])],
                ["needs:" + self._comment(), *self._items([[need + self._comment()] for need in needs])],
            ]
        )

    def _condition(self):
        own = self.random.choice(CONDITIONS)
        lines = own.replace(" || ", " ||\n").split("\n")
        doubled = own.replace("'", "''")
        forms = [
            [f"if: ${{{{ {own} }}}}{self._comment()}"],
            [f"if: ${{{{{own}}}}}"],
            [f'if: "{own}"{self._comment()}'],
            [f"if: '${{{{ {doubled} }}}}'"],
            [f"if: >-{self._comment()}", *self._inside(lines)],
            ["if: |", *self._inside(lines)],
            ["if: >-", *self._inside(["${{", *self._inside(lines), "}}"])],
        ]
        if not own.startswith("!"):
            forms += [[f"if: {own}{self._comment()}"], ["if:", *self._inside(lines)]]
        return self.random.choice(forms)

    def _inside(self, lines):
        return [" " * self.indent + line if line else "" for line in lines]

    def _items(self, items):
        lines = []
        for first, *others in items:
            lines.append(" " * self.dash + "-".ljust(self.item) + first)
            lines += [" " * (self.dash + self.item) + line if line else "" for line in others]
        return lines

    def _chance(self):
        return self.random.random() < 0.6

    def _comment(self):
        return "".join(f"  {line}" for line in self._comment_line())

    def _comment_line(self):
        return [self.random.choice(COMMENTS)] if self.random.random() < 0.25 else []
