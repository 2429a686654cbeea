"""actionlint and zizmor, on the workflows that ship and on those of random packs."""

import json
import random
import shutil

from support.act import ACTION, copy_workflows
from support.running import ROOT, cli, execute, write
from support.workspace_samples import ALL

CALLED = """\
name: Called
on:
  workflow_call:
    inputs:
      given: {type: string}
      deep: {type: boolean}
permissions: {}
jobs:
  inner:
    runs-on: ubuntu-24.04
    steps:
      - run: echo called
"""
IMAGE = "debian@sha256:" + "0" * 64
WAYS = (
    'run = "make all"',
    'run = """\nmake one\nmake two\n"""\ntimeout_minutes = 5\npermissions.packages = "read"',
    f'run = "make"\ncontainer = "{IMAGE}"\nenv.KEY = "a: #b"',
    'steps = [{ run = "make" }, { name = "Last", run = "make last", if = "always()" }]\nruns_on = "ubuntu-24.04-arm"',
    'run = "make"\nruns_on = ["self-hosted", "linux"]',
)
EXTRAS = ('when = { affected = "core" }', 'switch.prebuilt = "ci:copy"', 'switch.off = "ci:less"', "", "")


def random_pack(seed):
    draw = random.Random(seed)
    lines = ["format = 2", 'components.core.paths = ["core/**"]', 'labels = { "ci:copy" = "", "ci:less" = "" }']
    if draw.random() < 0.3:
        lines += ['stages = { base = {}, "lib.1" = { needs = ["base"] }, top = { needs = ["lib.1"] } }']
        lines += ['jobs.stages_job = { matrix.stage = "stages", run = "make stage" }']
    groups, artifacts = [], []
    for group in (f"job{'-_'[n % 2]}{n}" for n in range(draw.randint(1, 7))):
        needs = draw.sample(groups, min(len(groups), draw.randint(0, 2)))
        lines += [f"[jobs.{group}]", f"needs = {json.dumps(needs)}", draw.choice(EXTRAS)]
        groups.append(group)
        if has_matrix := draw.random() < 0.6:
            lines += ['matrix.path = ["a", "b c"]', 'row.path = "{path}"']
        if artifacts and draw.random() < 0.6:
            lines += [f'row.url.artifact = "{draw.choice(artifacts)}"', f"probe = {draw.choice(['true', 'false'])}"]
        if draw.random() < 0.2:
            lines += ['uses = "./.github/workflows/called.yml"', f'with.given = "{"{path}" * has_matrix}"']
            lines += ['row.deep = "true"', 'with.deep = "{deep}"'] * has_matrix
            continue
        lines += [draw.choice(WAYS), "row.continue_on_error = true" * (draw.random() < 0.2)]
        if draw.random() < 0.6:
            output = draw.choice(["", "url", "the-url"])
            lines += [f'produces.of_{group} = {{ url = "https://a.example/{group}", output = "{output}" }}']
            artifacts.append(f"of_{group}")
    return "\n".join(lines)


def lint(root):
    assert execute(["actionlint"], cwd=root).stdout == ""
    assert "No findings" in execute(["zizmor", "--offline", "."], cwd=root).stdout


def test_what_ships(need, workspace):
    need("actionlint", "shellcheck", "zizmor")
    folder = copy_workflows(ROOT / "examples", workspace.root)
    shutil.copy(ROOT / "rules/starter/workflows/ci.yml", folder / "starter.yml")
    shutil.copy(ROOT / ".github/workflows/ci.yml", folder / "own.yml")
    shutil.copy(ROOT / "action.yml", workspace.root)
    lint(workspace.root)


def test_what_init_writes_for_workspaces(need, workspace):
    need("actionlint", "shellcheck", "zizmor")
    shutil.rmtree(workspace.root / ".github", ignore_errors=True)
    workspace.commit(ALL)
    cli("init", "--action", ACTION, cwd=workspace.root)
    assert "test_uv_root" in (workspace.root / ".github/workflows/ci.yml").read_text()
    lint(workspace.root)


def test_the_built_in_packs_once_their_jobs_can_run(need, workspace):
    need("actionlint", "shellcheck", "zizmor")
    for pack in ("therock", "rocm-libraries", "rocm-systems"):
        groups = json.loads(cli("plan", "--rules", pack, "--format", "json").stdout)["jobs"]
        commands = "".join(f'jobs.{group}.run = "make"\n' for group in groups)
        generate(workspace.root, f"own-{pack}", f'format = 2\nextends = "{pack}"\n{commands}')
    lint(workspace.root)


def test_random_packs(need, workspace):
    need("actionlint", "shellcheck", "zizmor")
    write(workspace.root / ".github/workflows/called.yml", CALLED)
    for seed in range(25):
        generate(workspace.root, f"pack-{seed}", random_pack(seed))
    lint(workspace.root)


def generate(root, name, pack):
    write(root / name / "pack.toml", pack)
    cli("workflow", "--rules", f"./{name}", "--action", ACTION, "--output", f".github/workflows/{name}.yml", cwd=root)
