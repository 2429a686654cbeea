"""Writes the files of Cargo workspaces."""

import json

REGISTRY = "registry+https://github.com/rust-lang/crates.io-index"
ROOT_MANIFEST = '[workspace]\nresolver = "2"\nmembers = ["crates/*"]\n'


def manifest(name, more=""):
    return f'[package]\nname = "{name}"\nversion = "1.0.0"\nedition = "2021"\n{more}\n'


def crate(folder, more="", name=None):
    text = manifest(name or folder.rpartition("/")[2], more)
    return {f"{folder}/Cargo.toml": text, f"{folder}/src/lib.rs": ""}


def workspace(root="", **crates):
    """Return a root manifest with `root` at its end, and a member in crates/ for each further argument."""
    files = {"Cargo.toml": ROOT_MANIFEST + root}
    for name, more in crates.items():
        files |= crate(f"crates/{name}", more)
    return files


def uses(*names, table="dependencies"):
    return f"[{table}]\n" + "".join(f'{name} = {{ path = "../{name}" }}\n' for name in names)


def local(name, *dependencies):
    return {"name": name, "version": "1.0.0", "dependencies": dependencies}


def published(name, version, *dependencies, **more):
    keys = {"name": name, "version": version, "source": REGISTRY, "checksum": f"sum-{name}-{version}"}
    return keys | {"dependencies": dependencies} | more


def lock(*packages, top="version = 4", end=""):
    lines = [top]
    for package in packages:
        lines += ["[[package]]", *(f"{key} = {json.dumps(value)}" for key, value in package.items() if value)]
    return {"Cargo.lock": "\n".join([*lines, end])}
