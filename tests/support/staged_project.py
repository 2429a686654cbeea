"""A small project whose stages are copied from earlier runs, with its store on loopback."""

import yaml

from support.project import WORKFLOW, Project
from support.running import write

STAGED = """
format = 2
ignore = ["**/*.md"]
inputs = { copy = { type = "list", choices = "stages" }, from_run = "", several = true, wait = "0" }
labels = { debug = "Build with symbols", riscv = "Build for RISC-V too" }
targets = { x86 = {}, arm = {}, riscv = {} }
select = { default = { when = { target = ["x86", "arm"] } }, add = { when = { labels = "riscv" } } }
minutes.build = 100
push_base = "before"
skip = [{ why = "only documents changed", when = { relevant_change = false } }]

[stages]
core = { files = ["core.*"] }
lib = { needs = ["core"], per_target = true, files = ["lib-{target}.*"] }
app = { needs = ["core"], files = ["app-{target}.*"] }

[components]
core = { paths = ["core/**"], affects = ["core"] }
lib = { paths = ["lib/**"], affects = ["lib"] }
app = { paths = ["app/**"], affects = ["app"] }
suite = { paths = ["tests/**"], affects = ["test"] }

[jobs.build]
matrix.stage = "stages"
row = { stage = "{stage}", target = "{target}", symbols = { when = { labels = "debug", stage = "core" } } }
named_by = ["stage", "target"]
run = 'make "$STAGE"'

[jobs.test]
needs = ["build"]
run = "make test"

[step_outputs]
copies = { value = "{plan.copies}", join = " " }
awaited = { value = "{plan.awaited}", join = " " }

[reuse]
mode = "apply"
stages = "{copy}"
run_id = "{from_run}"
several_runs = "{several}"
wait_minutes = "{wait}"
prefix = "{run_id}/"
"""
STAGES = ("core", "lib", "app")
WAITING_JOB = {"needs": ["setup"], "runs-on": "ubuntu-24.04", "steps": [{"run": "control-plane wait --needs n.json"}]}


class StagedProject(Project):
    def __init__(self, folder, github, site, reuse=""):
        """`reuse` has more keys for that section of the pack."""
        super().__init__(folder, github, f'{STAGED}bucket_url = "{site.url}/own"\n{reuse}')
        self.site = site

    def start(self, *arguments, **options):
        """Unless `hours` gives its age, a run is a little younger than the last one."""
        options.setdefault("hours", (600 - 5 * (self.last_run_id - 100)) / 3600)
        return super().start(*arguments, **options)

    def add_waiting_job(self):
        path = self.workspace.root / ".github/workflows" / WORKFLOW
        write(path, path.read_text() + "  " + yaml.safe_dump({"wait": WAITING_JOB}, default_flow_style=True)[1:-2])
        self.workspace.commit()

    def store(self, run, stages=STAGES):
        """Put the files of some stages into a run's store, as its jobs do when they build or copy them."""
        targets = [name for name, target in run.plan["targets"]["linux"].items() if target["action"] == "run"]
        for stage in stages:
            names = ["core"] if stage == "core" else [f"{stage}-{target}" for target in targets]
            self.site.keys += [f"own/{run.id}/{name}.tgz" for name in names]
        return run

    def built(self, files=None, **options):
        """Push to main, and let that run build or copy every stage."""
        return self.store(self.push(files or {"Makefile": str(self.last_run_id)}, **options).finish())

    def lose(self, run, stage):
        self.site.keys = [key for key in self.site.keys if not key.startswith(f"own/{run.id}/{stage}")]


def sources(run):
    """Return the id of the run that each copied stage comes from."""
    stages = run.plan["stages"].items()
    return {name: stage["copied_from"]["linux"] for name, stage in stages if stage["copied_from"]}


def reason(run, stage):
    return run.plan["stages"][stage]["reason"]


def rows(run):
    """Return a short name for each row that runs, such as `core`, `lib x86` or `test`."""
    return [f"{leg.row.get('stage', leg.group)} {leg.row.get('target', '')}".strip() for leg in run.legs]


def _by_job_name(run, results):
    names = dict(zip(rows(run), run.job_names, strict=True))
    return {names[row]: conclusion for row, conclusion in results.items()}


def progress(run, results):
    """List the jobs of some rows, and no others. A conclusion of None means that the job is running."""
    return run.progress(**_by_job_name(run, results))


def finish(run, results):
    """End a run in which every row but these has passed."""
    return run.finish(jobs=_by_job_name(run, results))
