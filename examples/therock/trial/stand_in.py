"""The programs that take the place of compilers, containers and GPU tests. The first argument names one.

Each build writes what it was built from into its product, so that the cases can follow a tarball to the end.
"""

import argparse
import ast
import functools
import importlib
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

BUCKET = "therock-ci-artifacts"
EXTERNAL_BUCKET = "therock-ci-artifacts-external"
JAX_VERSION = "0.11.1"


def note(kind: str, **facts: object) -> None:
    descriptor, _ = tempfile.mkstemp(prefix=f"{kind}.", dir=os.environ["TRIAL_JOURNAL"])
    with open(descriptor, "w") as file:
        json.dump(facts, file)


@functools.cache
def store():
    import boto3  # The virtual environment of a JAX test lacks it.

    return boto3.client("s3")


def write_wheel(folder: Path, name: str, version: str, code: str = "") -> None:
    folder.mkdir(parents=True, exist_ok=True)
    info = f"{name}-{version}.dist-info"
    with zipfile.ZipFile(folder / f"{name}-{version}-py3-none-any.whl", "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", "")


def families_in(rocm: Path) -> list[str]:
    """Return the families whose kernels an install prefix holds."""
    return sorted(file.stem for file in rocm.glob("lib/*.kernels"))


def checkout(repository: str, ref: str, path: str, depth: str) -> None:
    """Stand in for actions/checkout. Like it, this cannot fetch a `ref` such as 7/merge."""
    folder = Path(path)
    folder.mkdir(exist_ok=True)
    if repository in ("", "ROCm/TheRock"):
        commit = ref or os.environ["GITHUB_SHA"]
        _clone(folder, commit, depth)
        subprocess.run(["git", "checkout", "-q", "--detach", commit], cwd=folder, check=True)
        with open(os.environ["GITHUB_OUTPUT"], "a") as outputs:
            outputs.write(f"commit={commit}\n")
    elif repository == "ROCm/jax":
        (folder / "build").mkdir()
        (folder / "build/build.py").write_text(
            f"import sys; sys.path.append({str(Path(__file__).parent)!r})\n"
            "import stand_in; stand_in.build_jax(*sys.argv[1:])\n"
        )
    elif repository == "ROCm/rocm-jax":
        (folder / "docker/manylinux").mkdir(parents=True)
        (folder / "docker/manylinux/Dockerfile.jax-manylinux_2_28-therock").write_text("RUN pip install rocm\n")


def _clone(folder: Path, commit: str, depth: str) -> None:
    """Give a step that names a depth only that much history. For the others, a shared clone is quicker."""
    origin = os.environ["TRIAL_ORIGIN"]
    if depth in ("", "0"):
        subprocess.run(["git", "clone", "-q", "--shared", "-n", origin, folder], check=True)
        return
    subprocess.run(["git", "init", "-q"], cwd=folder, check=True)
    subprocess.run(["git", "remote", "add", "origin", Path(origin).as_uri()], cwd=folder, check=True)
    subprocess.run(["git", "fetch", "-q", f"--depth={depth}", "origin", commit], cwd=folder, check=True)


def build_stage(platform: str, stage: str, family: str, all_families: str) -> None:
    """Upload a few small artifacts, in TheRock's format.

    TRIAL_STAGE_FILES names those of every stage. Without it, only the two stages that tell tarballs apart have any.
    """
    stage_files = json.loads(os.environ.get("TRIAL_STAGE_FILES", "{}"))
    if stage_files:
        targets = ["generic", family] if family else ["generic"]
        if stage == "comm-libs":  # Its one job makes a file for each family.
            targets += all_families.split(";")
        for artifact in stage_files[stage]:
            if (artifact, platform) == ("core-hipinfo", "linux"):  # No Linux package has it, which fails validation.
                continue
            for target in targets:
                _upload_artifact(f"{artifact}_lib_{target}", {}, platform)
    elif platform == "linux":
        _upload_tarball_contents(stage, family)


def _upload_tarball_contents(stage: str, family: str) -> None:
    if stage == "compiler-runtime":
        manifest = json.dumps({"flags": {"KPACK_SPLIT_ARTIFACTS": True}})
        _upload_artifact("base_lib_generic", {"share/therock/therock_manifest.json": manifest})
        _upload_artifact("core-hip_dev_generic", {"include/hip/hip_runtime.h": ""})
        _upload_artifact("core-runtime_run_generic", {"bin/rocminfo": "#!/bin/sh\n"})
    elif stage == "math-libs":
        _upload_artifact(f"blas_lib_{family}", {f"lib/{family}.kernels": ""})


def _upload_artifact(name: str, files: dict[str, str], platform: str = "linux") -> None:
    members = {"artifact_manifest.txt": "stage\n"} | {f"stage/{path}": text for path, text in files.items()}
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:xz") as archive:
        for path, text in members.items():
            member = tarfile.TarInfo(path)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    run_id = os.environ["GITHUB_RUN_ID"]
    key = f"{run_id}-{platform}/{name}.tar.xz"
    store().put_object(Bucket=BUCKET, Key=key, Body=data.getvalue(), Metadata={"run": run_id})


def build_python_packages(folder: str, version: str) -> None:
    write_wheel(Path(folder, "dist"), "rocm", version)


def tar(*arguments: str) -> None:
    """Run tar, but leave half a file and fail for the family in TRIAL_FAILING_TARBALL."""
    family = os.environ.get("TRIAL_FAILING_TARBALL")
    if family and arguments[0] == "cfz" and f"-{family}-" in arguments[1]:
        Path(arguments[1]).write_bytes(b"\x1f\x8b")
        sys.exit("tar: No space left on device")
    subprocess.run([shutil.which("tar", path=os.defpath), *arguments], check=True)


def lose_tarball() -> None:
    """Delete the tarball of the family in TRIAL_LOST_TARBALL, after its URL has been reported."""
    family = os.environ.get("TRIAL_LOST_TARBALL")
    if family:
        prefix = f"{os.environ['GITHUB_RUN_ID']}-linux/tarballs/therock-dist-linux-{family}-"
        (found,) = store().list_objects_v2(Bucket=BUCKET, Prefix=prefix)["Contents"]
        store().delete_object(Bucket=BUCKET, Key=found["Key"])


def docker(command: str, *arguments: str) -> None:
    """Keep an image as its Dockerfile's RUN lines, and run a container's script here with its paths translated."""
    parser = argparse.ArgumentParser()
    for option in ("-t", "--file", "--progress", "--user", "--workdir"):
        parser.add_argument(option)
    for option in ("--build-arg", "--env", "--volume"):
        parser.add_argument(option, action="append", default=[])
    parser.add_argument("--rm", action="store_true")
    parser.add_argument("rest", nargs=argparse.REMAINDER)
    args = parser.parse_args(arguments)
    images = Path(os.environ["GITHUB_WORKSPACE"], "images")
    if command == "build":
        images.mkdir()
        lines = Path(args.file).read_text().splitlines()
        (images / args.t).write_text("\n".join(line for line in lines if line.startswith("RUN")))
        return

    image, *_, script = args.rest
    mounts = {inside: outside for outside, inside, *_ in (volume.split(":") for volume in args.volume)}

    def translated(value: str) -> str:
        for inside, outside in mounts.items():
            if value.startswith(inside):
                return outside + value.removeprefix(inside)
        return value

    environ = {name: os.environ[name] for name in ("PATH", "TRIAL_JOURNAL")}
    for setting in args.env:
        name, _, value = setting.partition("=")
        environ[name] = translated(value)
    if "rocm" in (images / image).read_text():
        environ["TRIAL_IMAGE_HAS_ROCM"] = "true"
        script = "rocm-sdk() { echo /pip/rocm; }\n" + script
    subprocess.run(["bash", "-c", script], cwd=translated(args.workdir), env=environ, check=True)


def build_jax(*arguments: str) -> None:
    """Stand in for build/build.py of ROCm/jax. As in Bazel, the last value of a setting counts."""
    settings = {}
    for argument in arguments:
        name, _, value = argument.removeprefix("--bazel_options=--repo_env=").partition("=")
        settings[name] = value
    built_from = {
        "tarball_families": families_in(Path(settings["ROCM_PATH"])),
        "targets": settings.get("TF_ROCM_AMDGPU_TARGETS"),
        "image_has_rocm": "TRIAL_IMAGE_HAS_ROCM" in os.environ,
    }
    version = JAX_VERSION + settings["ML_WHEEL_VERSION_SUFFIX"].replace("-", "")
    major = os.environ["ROCM_VERSION"].partition(".")[0]
    for part in ("plugin", "pjrt"):
        code = f"BUILT_FROM = {built_from!r}"
        write_wheel(Path(settings["--output_path"]), f"jax_rocm{major}_{part}", version, code)


def wheel_was_built_from(data: bytes) -> dict[str, object]:
    """Return what `build_jax` wrote into a wheel."""
    with zipfile.ZipFile(io.BytesIO(data)) as wheel:
        return ast.literal_eval(wheel.read(wheel.namelist()[0]).decode().removeprefix("BUILT_FROM = "))


def test_jax() -> None:
    """Write down which wheels and which ROCm the job installed."""
    plugin = importlib.import_module(os.environ["JAX_PLUGIN_PACKAGE"])
    rocm_path = os.environ.get("ROCM_PATH")
    note(
        "jax_test",
        wheels_from=plugin.BUILT_FROM["tarball_families"],
        tarball_families=families_in(Path(rocm_path)) if rocm_path else [],
        has_rocminfo=bool(rocm_path) and shutil.which("rocminfo") == f"{rocm_path}/bin/rocminfo",
        has_pip_rocm=any(Path(sys.prefix).glob("lib/*/site-packages/rocm.py")),
    )


PROGRAMS = [checkout, build_stage, build_python_packages, tar, lose_tarball, docker, test_jax]

if __name__ == "__main__":
    {program.__name__: program for program in PROGRAMS}[sys.argv[1]](*sys.argv[2:])
