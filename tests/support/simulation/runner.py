"""Does a planned run's jobs as GitHub would, and tells the oracle which of them passed."""

import json

from support.github import ago
from support.running import BIN, execute, write
from support.simulation.oracle import STAGE_ROWS


def row_of(leg):
    return leg.row.get("stage", leg.group), leg.row.get("python") or leg.row.get("target", "")


class Store:
    """The files of each run's stages. Each is the pass that made it, or None if its job went on to fail."""

    def __init__(self, site):
        self._site = site
        self._files = {}

    def of_run(self, run_id):
        return self._files.setdefault(str(run_id), {})

    def publish(self):
        self._site.keys = [
            f"bucket/{run_id}/{stage}-{target}.tar" for run_id, files in self._files.items() for stage, target in files
        ]


class Runner:
    """The jobs that follow one start of a run's setup job."""

    def __init__(self, run, trial, oracle, store):
        self.run, self.trial, self._oracle = run, trial, oracle
        self.has_plan = bool(run.outputs)
        self.legs = run.legs if self.has_plan else []
        self.results = {}  # By the job's name.
        self.stages = {}  # What the run has built or copied.
        self._stored = store.of_run(run.id)
        if self.has_plan and not run.is_idle:
            self._copy_stages(store)

    def _copy_stages(self, store):
        for row in STAGE_ROWS:
            for source in self.run.plan["stages"][row[0]]["copied_from"].values():
                self.stages[row] = store.of_run(source).get(row)
        self._stored |= self.stages

    @property
    def has_ended(self):
        return self.run.entry["run"]["status"] == "completed"

    @property
    def open_legs(self):
        return [leg for leg in self.legs if leg.name not in self.results]

    def end_next_job(self, conclusion, minute):
        """End a job, which is skipped instead if one that it needs did not succeed."""
        leg = self.open_legs[0]
        needs = self.run.workflow["jobs"][leg.job_id]["needs"]
        needed = [other for other in self.legs if other.job_id in needs or other.group in needs]
        if any(self.results[other.name] != "success" for other in needed):
            conclusion = "skipped"

        row = row_of(leg)
        done = None
        if conclusion == "success":
            done = self._oracle.log_pass(self.trial, row, minute, self.stages)
        if row in STAGE_ROWS and conclusion != "skipped":
            self.stages[row] = self._stored[row] = done  # A job can upload its files, and then fail.
        self.results[leg.name] = conclusion
        self._list(leg.name, conclusion)

    def _list(self, name, conclusion):
        now = ago(seconds=-2)  # The setup job takes the first two seconds of a run.
        self.run.entry["jobs"].append({"name": name, "conclusion": conclusion, "started_at": now, "completed_at": now})

    def rerun_failed(self):
        self.run.rerun_failed()
        self.results = {name: result for name, result in self.results.items() if result == "success"}

    def ask_gate(self):
        """Run the real gate on the jobs' results, and return the finished process."""
        run = self.run
        workspace = run.project.workspace
        environ = workspace.environment(run.event, run.payload, **run.variables)
        needs = write(workspace.folder / "needs.json", json.dumps(self._needs()))
        return execute([BIN / "control-plane", "gate", "--needs", needs, "--wait", "0"], status=None, env=environ)

    def _needs(self):
        if not self.has_plan:
            return {"setup": {"result": "failure", "outputs": {}}}

        results = {job_id: self._result_of(job_id) for job_id in self.run.workflow["jobs"]["gate"]["needs"]}
        stage_results = {self.results[leg.name] for leg in self.legs if leg.group == "build"}
        if stage_results:
            results["chain_build"] = "success"
            results["build"] = "skipped" if stage_results & {"failure", "cancelled"} else "success"
        needs = {job_id: {"result": result} for job_id, result in results.items()}
        outputs = {name: self.run.outputs[name] for name in ("plan", "idle")}
        return needs | {"setup": {"result": "success", "outputs": outputs}}

    def _result_of(self, job_id):
        results = {self.results[leg.name] for leg in self.legs if leg.job_id == job_id}
        return next((result for result in ("failure", "cancelled", "success") if result in results), "skipped")

    def end(self, conclusion, gate_passed):
        self._list("gate", "success" if gate_passed else "failure")
        self.run.entry["run"] |= {"status": "completed", "conclusion": conclusion}
