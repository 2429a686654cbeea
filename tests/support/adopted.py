"""A project whose own workflow was adopted, on the fake GitHub."""

import json

import tomlkit
import yaml

from support.project import ACTION, WORKFLOW, Project
from support.running import cli, read_outputs, write

PATH = f".github/workflows/{WORKFLOW}"


def adopt(root, jobs, *, top="on: [push, pull_request]", name=WORKFLOW):
    """Write a workflow and adopt it. Each job is the inside of a YAML table in flow style, and has its runner added."""
    tables = {job: yaml.safe_load(f"{{{body}}}") for job, body in jobs.items()}
    tables = {job: table if "uses" in table else {"runs-on": "x"} | table for job, table in tables.items()}
    text = yaml.safe_dump({"jobs": tables}, sort_keys=False, width=200)
    file = write(root / ".github/workflows" / name, f"{top}\n{text}")
    cli("adopt", file, "--action", ACTION, cwd=root)
    return file


def set_rules(root, rules):
    """Lay some TOML over the pack."""
    path = root / "ci-rules/pack.toml"
    path.write_text(tomlkit.dumps(_merged(tomlkit.parse(path.read_text()).unwrap(), tomlkit.parse(rules).unwrap())))


def _merged(old, new):
    if not isinstance(old, dict) or not isinstance(new, dict):
        return new
    return old | {key: _merged(old.get(key), value) for key, value in new.items()}


class AdoptedProject(Project):
    def __init__(self, folder, github, jobs, rules="", **options):
        self._adoption = (jobs, rules, options)
        super().__init__(folder, github, pack="")

    def write_workflow(self):
        jobs, rules, options = self._adoption
        (self.workspace.root / "ci-rules/pack.toml").unlink()
        adopt(self.workspace.root, jobs, **options)
        set_rules(self.workspace.root, rules)

    def start(self, *arguments, **variables):
        return super().start(*arguments, **{"CONTROL_PLANE_WORKFLOW": PATH} | variables)


def planned(run):
    return [group for group, decision in run.plan["jobs"].items() if decision["action"] == "run"]


def finish(run, *passed, **others):
    """End a run in which GitHub lists the jobs of these names as passed, and the others as given."""
    run.progress(**dict.fromkeys(passed, "success"), **others, gate="success")
    run.entry["run"] |= {"status": "completed", "conclusion": "success"}
    return run


def gate_of(run, results, *, status=0, path=PATH):
    """Run the gate of an adopted workflow."""
    needs = {job: {"result": result} for job, result in results.items()}
    needs["setup"] = {"result": "success", "outputs": {"plan": json.dumps(run.plan)}}
    workspace = run.project.workspace
    environ = workspace.environment(run.event, run.payload, **run.variables)
    needs_file = write(workspace.folder / "needs.json", needs)
    done = cli("gate", "--needs", needs_file, "--adopted", path, status=status, env=environ, cwd=workspace.root)
    done.left_out = read_outputs(workspace.folder / "output").get("left_out")
    return done
