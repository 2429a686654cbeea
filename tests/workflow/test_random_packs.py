"""Each pack gives a workflow that GitHub reads and can run, or is refused with a place and a fix.

GitHub's own parser and evaluator are the judge. RANDOM_PACKS=5000 tries more packs.
"""

import json
import os
import re
from pathlib import Path

import yaml
from support.hostile_packs import CALLED, LABEL, VARIABLES, hostile_pack
from support.random_packs import toml
from support.running import cli, write

from control_plane import Facts, load_rules, plan
from control_plane.actions.expressions import as_template
from control_plane.actions.parallel_steps import single_steps
from control_plane.actions.places import WORKFLOW, single_values

COUNT = int(os.environ.get("RANDOM_PACKS", "100"))
CI, CALLED_FILE = ".github/workflows/ci.yml", ".github/workflows/called.yml"
STEP_FUNCTIONS = {"hashFiles": "abc", "always": True, "success": True}


def is_name(value):
    return isinstance(value, str | int | float) and str(value).strip() != ""


def is_number(value):
    return type(value) in (int, float)


def is_boolean(value):
    return isinstance(value, bool)


def is_runner(value):
    if isinstance(value, dict):
        return bool(value) and is_name(value.get("group", "a")) and is_runner(value.get("labels", "a"))
    if isinstance(value, list):
        return bool(value) and all(map(is_name, value))
    return is_name(value) and value != "group="


# What GitHub asks of each key once it is evaluated. Any other must be a single value, which it turns into text.
TYPES = {
    "timeout-minutes": is_number,
    "max-parallel": is_number,
    "count": is_number,
    "continue-on-error": is_boolean,
    "fail-fast": is_boolean,
    "cancel-in-progress": is_boolean,
    "deployment": is_boolean,
    "flag": is_boolean,
    **dict.fromkeys(("env", "ports", "volumes", "credentials"), lambda value: isinstance(value, dict | list)),
    "group": is_name,
    "concurrency": is_name,
}


def generated(seed):
    """Write a pack's workflow and return it, or return None if the pack is rightly refused."""
    pack = hostile_pack(seed)
    write("ci-rules/pack.toml", "\n".join(f"{key} = {toml(value)}" for key, value in pack.items()))
    Path(CI).unlink(missing_ok=True)
    done = cli("workflow", "--output", CI, "--action", "acme/planner@v1", status=None)
    if done.returncode == 0:
        return Path(CI).read_text()
    assert (done.returncode, Path(CI).exists()) == (2, False), done.stderr
    for line in done.stderr.splitlines():
        assert re.match(r"error: \S*pack\.toml(:\d+)?: (jobs|workflows|inputs|stages)\b.*[.?]$", line), line
    return None


def output_of_chain(rows):
    by_stage = {}
    for row in rows:
        by_stage.setdefault(row.get("stage", ""), []).append(row)
    return {"matrix": json.dumps(rows), "stages": json.dumps(by_stage)}


def run(judge, jobs, event, decided):
    """Evaluate each job as GitHub would in a run where all passes, and return the ids of those that start."""
    github = {
        "sha": "abc",
        "ref": "refs/heads/main",
        "run_id": "1",
        "run_attempt": "1",
        "event_name": event,
        "event": {},
    }
    results = {}
    for job_id, job in jobs.items():
        needs = {need: results[need] for need in job.get("needs", [])}
        contexts = {"github": github, "vars": VARIABLES, "inputs": {}, "needs": needs}
        starts = judge.holds(job.get("if"), contexts, success=all(own["result"] == "success" for own in needs.values()))
        results[job_id] = {"result": "success" if starts else "skipped", "outputs": {}}
        if job_id == "setup":
            results[job_id]["outputs"] = {"plan": json.dumps(decided), "idle": "false"}
        if starts and job_id.startswith("chain_"):
            results[job_id]["outputs"] = output_of_chain(decided["jobs"][job_id.removeprefix("chain_")]["matrix"])
        if starts:
            check_types(judge, job, contexts)
    return {job_id for job_id, own in results.items() if own["result"] == "success"}


def check_types(judge, job, contexts):
    strategy = judge.fill(job.get("strategy", {"matrix": {"include": [{}]}}), contexts)
    rows = strategy.pop("matrix")["include"]
    assert isinstance(rows, list)
    assert rows
    for index, row in enumerate(rows):
        assert len({key.lower() for key in row}) == len(row)
        of_leg = contexts | {"matrix": row, "strategy": {"job-index": index, "job-total": len(rows)}}
        of_leg |= {"secrets": {"T": "t"}, "env": {"A": "a"}, "runner": {"os": "Linux"}}
        of_leg |= {"job": {"status": "success"}, "steps": {"first": {"outcome": "success"}}}
        steps = []
        for step in single_steps(job.get("steps", [])):
            if isinstance(step.get("if"), str):
                judge.fill(as_template(step["if"]), of_leg, STEP_FUNCTIONS)
            # A step with a condition may be meant for only some rows, so it need not suit the others.
            left_out = ("if", "timeout-minutes", "continue-on-error") if "if" in step else ()
            steps.append({key: value for key, value in step.items() if key not in left_out})
        rest = {key: value for key, value in job.items() if key not in ("if", "strategy", "runs-on", "steps")}
        for path, value in single_values(rest | {"steps": steps, "strategy": strategy}, ()):
            filled = judge.fill(value, of_leg, STEP_FUNCTIONS)
            fits = TYPES.get(path[-1], lambda own: not isinstance(own, dict | list))
            assert fits(filled), (path, value, filled)
        assert "uses" in job or is_runner(judge.fill(job["runs-on"], of_leg)), (job["runs-on"], row)


def check_runs(judge, document):
    rules = load_rules("ci-rules")
    for event, labels in [("pull_request", [LABEL]), ("push", [])]:
        if event not in document["on"]:
            continue
        decided = plan(rules, Facts(event=event, labels=labels, workflow="ci.yml")).model_dump(mode="json")
        started = run(judge, document["jobs"], event, decided)
        planned = {group for group, decision in decided["jobs"].items() if decision["action"] == "run"}
        assert started & set(decided["jobs"]) == planned


def keys_in(document):
    """Return the keys of GitHub's table that a workflow has."""
    found = set()
    for path, _ in single_values(document, ()):
        key = WORKFLOW
        for name in path:
            key = key.child(name)
        found.add(id(key))
    return found


def keys_under(key, path):
    if key.place:
        yield path, id(key)
    for name, inner in key.inner.items():
        yield from keys_under(inner, f"{path}.{name}")


def test_each_random_pack_gives_a_workflow_that_can_run_or_is_refused(judge):
    write(CALLED_FILE, CALLED)
    written = 0
    seen = set()
    for seed in range(COUNT):
        try:
            text = generated(seed)
            if text is None:
                continue
            assert judge.errors(text, {CALLED_FILE: CALLED}) == []
            cli("workflow", "--check", "--output", CI)
            document = yaml.load(text.replace("\non:", "\n'on':"), yaml.CSafeLoader)
            check_runs(judge, document)
        except Exception as error:
            error.add_note(f"The pack is that of the seed {seed}.")
            raise
        written += 1
        seen |= keys_in(document)

    print(f"{written} of {COUNT} packs gave a workflow.")
    assert COUNT / 4 < written < COUNT * 3 / 4
    unseen = {path for path, key in keys_under(WORKFLOW.inner["jobs"], "jobs") if key not in seen}
    # A pack has no way to write these, or does so only with one expression for a whole table or list.
    others = r".*\.(permissions\..*|needs|labels|env|ports|volumes|credentials)"
    assert [path for path in unseen if not re.fullmatch(others, path)] == []
