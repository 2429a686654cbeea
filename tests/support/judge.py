"""Asks GitHub's own workflow parser and expression evaluator, which `make tools` installs. One process answers all."""

import json
import re
import shutil
import subprocess
from pathlib import Path

from support.running import ROOT
from support.tools import require

BUNDLE = ROOT / ".tools/github-actions.cjs"
_EXPRESSION = re.compile(r"\$\{\{((?:'[^']*'|[^'])*?)\}\}")
_TEXT_LITERAL = re.compile(r"'[^']*'")
_STATUS_CALL = re.compile(r"\b(success|failure|cancelled|always)\s*\(", re.IGNORECASE)


class Refused(Exception):
    """GitHub cannot read or evaluate the expression."""


class Judge:
    def __enter__(self):
        require(BUNDLE.is_file() and shutil.which("node"), "GitHub's parser or Node is missing; run `make tools`")
        command = ["node", Path(__file__).with_suffix(".cjs"), BUNDLE]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def errors(self, text, files=None):
        """List what GitHub's parser says against a workflow. `files` gives called workflows' texts by their paths."""
        return self._ask(text=text, files=files)

    def evaluate(self, expression, contexts, functions=None):
        """Evaluate an expression that has no `${{ }}`. `functions` gives the result of each, such as `hashFiles`."""
        return self._ask(expression=expression, contexts=contexts, functions=functions or {})

    def fill(self, value, contexts, functions=None):
        """Evaluate each `${{ }}` in a value of a workflow. Text that is one whole expression takes its type."""
        if isinstance(value, dict):
            return {key: self.fill(item, contexts, functions) for key, item in value.items()}
        if isinstance(value, list):
            return [self.fill(item, contexts, functions) for item in value]
        if not isinstance(value, str):
            return value
        expressions = list(_EXPRESSION.finditer(value))
        if len(expressions) == 1 and expressions[0].group() == value:
            return self.evaluate(expressions[0].group(1), contexts, functions)
        return _EXPRESSION.sub(lambda found: self.evaluate(f"format('{{0}}', {found[1]})", contexts, functions), value)

    def holds(self, condition, contexts, *, success=True, failure=False, cancelled=False):
        """Say whether an `if` lets its job or step start. As on GitHub, one with no status function needs success."""
        if condition is None:
            return success
        if isinstance(condition, bool):
            return success and condition
        if not success and not _STATUS_CALL.search(_TEXT_LITERAL.sub("", condition)):
            return False
        functions = {"success": success, "failure": failure, "cancelled": cancelled, "always": True}
        if "${{" not in condition:
            condition = "${{ " + condition + " }}"
        return self.fill(condition, contexts, functions) not in (None, False, 0, "")

    def _ask(self, **question):
        print(json.dumps(question), file=self._process.stdin, flush=True)
        answer = json.loads(self._process.stdout.readline())
        if "error" in answer:
            raise Refused(answer["error"])
        return answer["value"]
