"""Planning, and running the commands."""

import io
import json
import os
import subprocess
import sys
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from unittest.mock import patch

import control_plane
from control_plane import Facts, load_rules
from control_plane.cli.launch import exit_status
from control_plane.common.environment import read_environment
from control_plane.planning.planner import Planner
from control_plane.report.outputs import plan_outputs

ROOT = Path(__file__).resolve().parents[2]
BIN = Path(sys.executable).parent
SHA = "89553ce3746eda74ade42557470d25e37c91b6f0"
STORE = "https://therock-ci-artifacts.s3.amazonaws.com/42-linux"
RULES = load_rules()
PLANNER = Planner(RULES)  # It remembers phases from test to test. planning/test_properties.py shows that to be safe.
MODULES = {
    str(BIN / "control-plane"): "control_plane.cli.main",
    str(BIN / "configure_multi_arch_ci"): "control_plane.cli.setup_step",
}


def facts_of(*labels, event="pull_request", paths=("CMakeLists.txt",), facts=None, **inputs):
    given = {"event": event, "labels": labels, "changed_paths": paths, "inputs": inputs}
    given |= {"run_id": "42", "sha": SHA, "date": "2026-08-22"} | (facts or {})
    return Facts(**given)


def plan(*labels, rules=RULES, **more):
    return control_plane.plan(rules, facts_of(*labels, **more))


def outcome(*labels, rules=RULES, **more):
    """What the views are made from. It is no public API, so prefer `plan` and `step_outputs`."""
    planner = PLANNER if rules is RULES else Planner(rules)
    return planner.evaluate(facts_of(*labels, **more))


def step_outputs(*labels, **more):
    """What the setup step would write. No command prints that for a fixture."""
    return plan_outputs(outcome(*labels, **more))


def config(*labels, platform="linux", **more):
    return json.loads(step_outputs(*labels, **more)[f"{platform}_build_config"] or "null")


def column(decision, key):
    return [row[key] for row in decision.matrix]


def running(result):
    return {group for group, decision in result.jobs.items() if decision.action == "run"}


def execute(command, *, status=0, cwd=None, stdin=None, env=None, process=False):
    """The project's own two commands run in this process, unless they read standard input or `process` is set.

    A `status` of None accepts any.
    """
    kept = {name: os.environ[name] for name in os.environ if name == "PATH" or name.startswith(("GIT_", "GITHUB_"))}
    environ = kept | {"LANG": "C.UTF-8"} | {name: str(value) for name, value in (env or {}).items()}
    words = [*map(str, command)]
    if words[0] in MODULES and stdin is None and not process:
        done = _in_process(words, cwd, environ)
    else:
        done = subprocess.run(words, cwd=cwd, input=stdin, env=environ, capture_output=True, text=True)
    assert status in (done.returncode, None), done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "a fault in control-plane" not in done.stderr
    return done


def _in_process(words, cwd, environ):
    out, err = io.StringIO(), io.StringIO()
    with patch.dict(os.environ, environ, clear=True), chdir(cwd or "."), redirect_stdout(out), redirect_stderr(err):
        try:
            status = exit_status(MODULES[words[0]], words[1:], read_environment(environ))
        except SystemExit as stop:  # As after --help.
            status = stop.code
    return subprocess.CompletedProcess(words, status, out.getvalue(), err.getvalue())


def cli(*arguments, **options):
    return execute([BIN / "control-plane", *arguments], **options)


def cli_plan(*arguments, **options):
    return json.loads(cli("plan", *arguments, "--format", "json", **options).stdout)


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8")
    return path


def read_outputs(path):
    """As the Actions runner reads GITHUB_OUTPUT."""
    outputs, lines = {}, iter(Path(path).read_text().split("\n"))
    for line in filter(None, lines):
        name, _, value = line.partition("=")
        if "<<" in name:
            name, _, delimiter = line.partition("<<")
            value = "\n".join(iter(lines.__next__, delimiter))
        outputs[name] = value
    return outputs
