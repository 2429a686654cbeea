"""Full disks, closed pipes and consoles that are not UTF-8, with the commands as real processes."""

import os
import resource
import subprocess

import pytest
from support.running import BIN, write

CLI, SETUP_STEP = BIN / "control-plane", BIN / "configure_multi_arch_ci"
FULL = "/dev/full"
PACK = 'format = 2\njobs.greet = { run = "echo größe → ✓", when = { event = "push" }, why = "größe → ✓" }\n'

needs_full_device = pytest.mark.skipif(not os.path.exists(FULL), reason="this system has no /dev/full")


def start(*command, variables=None, **options):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, env=os.environ | (variables or {}), **streams | options)


@pytest.mark.parametrize(
    "arguments",
    [
        ["workflow", "--action", "acme/control-plane@v1"],
        ["plan", "--event=push", "--format=markdown"],
        ["plan", "--event=push", "--format=json"],
        ["diff", "--event=push", "--against=starter", "--format=markdown"],
    ],
)
def test_a_result_has_the_same_bytes_on_every_console(arguments):
    write("pack/pack.toml", PACK)
    command = [CLI, *arguments, "--rules=./pack"]
    usual = start(*command, variables={"PYTHONIOENCODING": "utf-8"})
    windows = start(*command, variables={"PYTHONIOENCODING": "cp1252"})
    assert not usual.stdout.isascii() or rb"\u2713" in usual.stdout
    assert (windows.returncode, windows.stdout) == (usual.returncode, usual.stdout)


@needs_full_device
@pytest.mark.parametrize("arguments", [["schema"], ["--version"]])
def test_a_result_that_meets_a_full_disk(arguments):
    with open(FULL, "w") as full:
        done = start(CLI, *arguments, stdout=full, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("No space left on device; free some disk space, and try again\n")
    assert done.stderr.count("\n") == 1


@needs_full_device
def test_an_error_that_cannot_be_printed_keeps_its_status():
    with open(FULL, "w") as full:
        assert start(CLI, "plann", stderr=full).returncode == 2


def test_a_pipe_that_nobody_reads_is_silent_and_no_pass():
    reading, writing = os.pipe()
    os.close(reading)
    done = start(CLI, "--version", stdout=writing)
    os.close(writing)
    assert (done.returncode, done.stderr) == (141, b"")


def test_a_closed_standard_output_is_no_fault():
    done = start(CLI, "plan", "--rules=starter", preexec_fn=lambda: os.close(1))
    assert (done.returncode, done.stderr) == (0, b"")


def test_a_working_folder_that_has_vanished(tmp_path):
    folder = tmp_path / "gone"
    folder.mkdir()
    done = start(CLI, "plan", cwd=folder, preexec_fn=folder.rmdir, text=True)
    assert done.returncode == 2
    assert "No such file or directory; check the path" in done.stderr


@needs_full_device
@pytest.mark.parametrize("full_file", ["GITHUB_OUTPUT", "GITHUB_STEP_SUMMARY", "the log"])
def test_the_setup_step_leaves_no_outputs_when_a_disk_is_full(workspace, full_file):
    variables = workspace.environment("schedule", {})
    outputs = write(variables["GITHUB_OUTPUT"], "earlier=1\n")
    with open(FULL if full_file == "the log" else os.devnull, "w") as log:
        done = start(SETUP_STEP, variables=variables | {full_file: FULL}, stdout=log, text=True)
    assert done.returncode == 1
    assert "free some disk space" in done.stderr
    assert outputs.read_text() == "earlier=1\n"
    assert "What runs" not in (workspace.folder / "summary").read_text()


def test_files_that_fit_only_in_part_are_taken_back(workspace):
    records = workspace.folder / "records"
    variables = workspace.environment("schedule", {}, CONTROL_PLANE_RECORDS=str(records), GITHUB_STEP_SUMMARY="")
    outputs = write(variables["GITHUB_OUTPUT"], "earlier=1\n")
    done = start(
        SETUP_STEP, variables=variables, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    )
    assert done.returncode == 1
    assert outputs.read_text() == "earlier=1\n"
    assert list(records.rglob("*.json")) == []
