"""Runs TheRock's workflows, with the patches, under act.

    .venv/bin/python examples/therock/trial PATH/TO/TheRock [CASE ...]

The trial patches a copy of the checkout, installs what the jobs need, and enters a network namespace with nothing but
loopback. It needs Linux, with curl, ip, jq and unshare. If a case fails, it exits with 1 and keeps the logs. act 0.2.87
can crash on a busy machine; the case then says so, and must be run again.

Every job's `needs`, `if`, matrix, inputs and outputs are the real ones. So are the Action and the steps of these jobs:
setup, waiting for and copying stages, artifact validation, test configuration, Linux Python packages, tarballs, all JAX
jobs, bumps and the gate.

These are replaced:

- Every other job is one step. Stages upload a few tiny artifacts.
- build_python_packages.py, JAX's build/build.py and run_jax_tests.py are programs that write tiny wheels, and note
  which ROCm and GPU targets they were given.
- Runners, `container:` and docker are this machine. The container's own script does run, and /opt/rocm is a folder of
  the job.
- Steps that install requirements, set git's identity, patch the installed jaxlib or notify Quartz do nothing.
- Remote actions and GitHub's API are local stand-ins. listed_jobs.py gives jobs the names that GitHub would.
- S3 is MinIO, and TheRock's generate_s3_index.py writes its index pages.

rewrite.py also makes up for the differences between act and GitHub. The one that matters is that act ends a run when a
called workflow fails. The gate then runs in a second start, in which each platform's job only reports the result that
it had in the first.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
sys.path.append(str(ROOT / "tests"))

from cases import CASES  # noqa: E402
from runs import start_trial  # noqa: E402
from series import copy_and_patch  # noqa: E402

from control_plane.errors import InputError  # noqa: E402

# What the scripts of TheRock that really run import.
JOB_PACKAGES = ["boto3", "packaging", "pytest", "pytest-timeout", "pyzstd"]


def main() -> int:
    parser = argparse.ArgumentParser(prog="examples/therock/trial", description=__doc__.partition("\n")[0])
    parser.add_argument("checkout", type=Path, help="a clone of ROCm/TheRock that has 89553ce; it is only read")
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)} (default: all)")
    parser.add_argument("--prepared", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    for name in args.cases:
        if name not in CASES:
            parser.error(f"there is no case {name!r}; choose from {', '.join(CASES)}")

    os.environ["PATH"] = os.pathsep.join([str(ROOT / ".tools/conda/bin"), os.environ["PATH"], "/usr/sbin", "/sbin"])
    for program in ("act", "actionlint", "minio", "curl", "git", "ip", "jq", "unshare"):
        if not shutil.which(program):
            parser.error(f"{program} was not found; the trial needs Linux, and `make tools`")

    if args.prepared:
        return run_cases(args.prepared, args.cases or list(CASES))

    folder = Path(tempfile.mkdtemp(prefix="therock-trial-"))
    try:
        copy_and_patch(args.checkout, folder / "TheRock")
    except InputError as error:
        shutil.rmtree(folder)
        parser.error(str(error))
    install_packages(folder)
    status = run_again_with_loopback_only(folder)
    if status == 0:
        shutil.rmtree(folder)
    else:
        print(f"The logs are in {folder / 'runs'}.", file=sys.stderr)
    return status


def install_packages(folder: Path) -> None:
    """Install the jobs' Python, and download the wheels that the jobs install by themselves."""
    subprocess.run([sys.executable, "-m", "venv", folder / "venv"], check=True)
    pip = [folder / "venv/bin/pip", "--quiet", "--quiet", "--disable-pip-version-check"]
    subprocess.run([*pip, "install", *JOB_PACKAGES], check=True)
    download = [*pip, "download", "--only-binary=:all:", "--dest", folder / "wheels"]
    subprocess.run([*download, "--require-hashes", "-r", ROOT / "action/requirements.txt"], check=True)
    subprocess.run([*download, "pip", "setuptools", "wheel"], check=True)


def run_again_with_loopback_only(folder: Path) -> int:
    """Start this script in a new network namespace, because act opens a socket to the internet at every start."""
    unshare = ["unshare", "--net"]
    if os.getuid() != 0:
        unshare.append("--map-root-user")
    with_loopback = ["sh", "-c", 'ip link set lo up && exec "$@"', "_"]
    again = [sys.executable, *sys.argv, "--prepared", folder]
    return subprocess.run([*unshare, "--", *with_loopback, *again]).returncode


def run_cases(folder: Path, names: list[str]) -> int:
    failed = []
    with start_trial(folder) as trial:
        for name in names:
            case = CASES[name]
            print(f"{name}: {case.__doc__}", flush=True)
            trial.forget_runs()
            started = time.monotonic()
            try:
                for finding in case(trial):
                    print(f"  {finding}", flush=True)
            except AssertionError:
                traceback.print_exc()
                failed.append(name)
            verdict = "FAILED" if name in failed else "passed"
            print(f"  {verdict} in {time.monotonic() - started:.0f} s", flush=True)
    print(f"Failed: {', '.join(failed)}." if failed else "All passed.")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
