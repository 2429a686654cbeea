"""Stands in for the ci/* scripts of the example workflows: tiny builds that really upload and download.

Like TheRock's own scripts, they work out where to upload by themselves, and not from the plan's URLs.
"""

import fcntl
import io
import json
import os
import subprocess
import sys
import tarfile
import zipfile
from urllib.parse import quote
from urllib.request import urlopen

KEY, SECRET = "testkey", "testsecret123"
SCRIPTS = (
    "build_rocm",
    "build_python_packages",
    "build_tarballs",
    "build_jax",
    "install_rocm",
    "test_jax",
    "promote_jax",
)
env = os.environ


def client(url=None):
    import boto3

    env["AWS_EC2_METADATA_DISABLED"] = "true"
    keys = {"aws_access_key_id": KEY, "aws_secret_access_key": SECRET, "region_name": "us-east-1"}
    return boto3.client("s3", endpoint_url=url or env["ARTIFACT_STORE_ENDPOINT"], **keys)


def make_public_bucket(url, bucket):
    allow = {"Effect": "Allow", "Principal": "*", "Action": ["s3:GetObject", "s3:ListBucket"]}
    allow["Resource"] = [f"arn:aws:s3:::{bucket}", f"arn:aws:s3:::{bucket}/*"]
    client(url).create_bucket(Bucket=bucket)
    client(url).put_bucket_policy(Bucket=bucket, Policy=json.dumps({"Version": "2012-10-17", "Statement": [allow]}))


def listing(folder, url=None):
    bucket, _, prefix = folder.partition("/")
    found = client(url).list_objects_v2(Bucket=bucket, Prefix=f"{prefix}/").get("Contents", ())
    return [item["Key"].removeprefix(f"{prefix}/") for item in found]


def upload(path, data, url=None):
    bucket, _, key = path.partition("/")
    client(url).put_object(
        Bucket=bucket, Key=key, Body=data, ContentType="text/html" if key.endswith(".html") else "binary/octet-stream"
    )


def download(url):
    assert "+" not in url, "MinIO would accept a bare +, but AWS reads it as a space"
    with urlopen(url, timeout=20) as response:
        return response.read()


def publish(folder, wheels):
    """Uploads wheels and rewrites their folder's index, one job at a time."""
    with open(env["STAND_IN_LOG"]) as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, data in wheels.items():
            upload(f"{folder}/{name}", data)
        names = [name for name in listing(folder) if name.endswith(".whl") and "/" not in name]
        upload(f"{folder}/index.html", "".join(f'<a href="{quote(name)}">{name}</a>' for name in names))


def wheel(name, version, files):
    data, info = io.BytesIO(), f"{name}-{version}.dist-info"
    with zipfile.ZipFile(data, "w") as archive:
        files = files | {
            f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
            f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
            f"{info}/RECORD": "",
        }
        for path, text in files.items():
            archive.writestr(path, text)
    return {f"{name}-{version}-py3-none-any.whl": data.getvalue()}


def store(moved=False):
    return f"{env['STAND_IN_BUCKET']}/{env['GITHUB_RUN_ID']}-linux" + "/elsewhere" * (moved and "STAND_IN_MOVE" in env)


def channel(subdir):
    return f"channels/{env['GITHUB_RUN_ID']}/{env['RELEASE_TYPE']}/{subdir}"


def report(name, value):
    with open(env["GITHUB_OUTPUT"], "a") as outputs:
        outputs.write(f"{name}={value}\n")


def cell(key):
    """A generated workflow gives a job its own row. The release example gives these jobs all of them."""
    return json.loads(env["ROWS"])[0][key] if "ROWS" in env else env[key.upper()]


def build_rocm():
    assert cell("stage") != env.get("STAND_IN_FAIL_STAGE")
    return {"stage": cell("stage")}


def build_python_packages():
    version = cell("rocm_version")
    parts = wheel("rocm_sdk_core", version, {}) | wheel("rocm_sdk_libraries", version, {})
    publish(f"{store(True)}/python", wheel("rocm", version, {}) | parts)
    report("package_find_links_url", f"{env['ARTIFACT_STORE_ENDPOINT']}/{store(True)}/python/index.html")


def build_tarballs():
    urls = {}
    for family in cell("amdgpu_families").split(";"):
        data, member = io.BytesIO(), tarfile.TarInfo("family")
        with tarfile.open(fileobj=data, mode="w:gz") as archive:
            member.size = len(family)
            archive.addfile(member, io.BytesIO(family.encode()))
        path = f"{store(True)}/tarballs/therock-dist-linux-{family}-{cell('rocm_version')}.tar.gz"
        if family != env.get("STAND_IN_LOSE"):
            upload(path, data.getvalue())
        urls[family] = f"{env['ARTIFACT_STORE_ENDPOINT']}/{path}"  # With a bare +, as has happened.
    report("tarball_urls", json.dumps(urls))
    return {"baseline": env.get("CONTROL_PLANE_BASELINE_RUN_ID")}


def install_rocm():
    """Returns the family that the given ROCm is for."""
    if env["TAR_URL"]:
        with tarfile.open(fileobj=io.BytesIO(download(env["TAR_URL"]))) as archive:
            return {"family": archive.extractfile("family").read().decode(), "url": env["TAR_URL"]}
    assert f"rocm_sdk_core-{env['ROCM_VERSION']}-" in download(env["ROCM_PACKAGE_FIND_LINKS_URL"]).decode()
    return {"family": "multiarch", "url": env["ROCM_PACKAGE_FIND_LINKS_URL"]}


def build_jax():
    source, family, version = install_rocm(), env["AMDGPU_FAMILY"], env["JAX_PLUGIN_VERSION"]
    assert source["family"] == family
    devices = "[]" if "STAND_IN_NO_GPU" in env else "[kind]"
    wheels = wheel("jax", version.partition("+")[0], {"jax.py": f"def devices(kind): return {devices}"})
    prefix = f"jax_rocm{env['ROCM_VERSION'].partition('.')[0]}"
    wheels |= wheel(f"{prefix}_plugin", version, {"plugin.py": f"FAMILY = {family!r}"}) | wheel(
        f"{prefix}_pjrt", version, {}
    )
    in_store = f"{store()}/python" + f"/{family}" * (family != "multiarch")
    publish(channel(env["UPLOAD_SUBDIR"]) if env.get("UPLOAD_SUBDIR") else in_store, wheels)
    return source


def test_jax():
    family = subprocess.check_output(
        [".venv/bin/python", "-c", "import plugin; print(plugin.FAMILY)"], text=True
    ).strip()
    assert family == env["AMDGPU_FAMILY"] != env.get("STAND_IN_FAIL_TESTS")
    return {"family": family}


def promote_jax():
    staging, version = channel(env["UPLOAD_SUBDIR"]), env["JAX_PLUGIN_VERSION"]
    names = [name for name in listing(staging) if name.split("-")[1:2] in ([version], [version.partition("+")[0]])]
    publish(
        channel(env["PROMOTE_SUBDIR"]),
        {n: download(f"{env['ARTIFACT_STORE_ENDPOINT']}/{staging}/{quote(n)}") for n in names},
    )


if __name__ == "__main__":
    result = globals()[sys.argv[1]]() or {}
    with open(env["STAND_IN_LOG"], "a") as log:
        log.write(json.dumps({"script": sys.argv[1]} | result) + "\n")
