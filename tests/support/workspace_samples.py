"""A small workspace of each ecosystem, in which `app` needs `base` and `other` stands apart."""

import json

from support import cargo


def package_json(name, test=None, **more):
    scripts = {"test": test} if test else {}
    return json.dumps({"name": name, "version": "1.0.0", "scripts": scripts} | more)


def node(test=None, **more):
    return {
        "package.json": package_json("root", test, private=True, workspaces=["packages/*"], **more),
        "packages/app/package.json": package_json("app", "echo tested app", dependencies={"base": "file:../base"}),
        "packages/base/package.json": package_json("base", "echo tested base"),
        "packages/other/package.json": package_json("other"),
    }


def pyproject(name, *dependencies):
    return f'[project]\nname = "{name}"\nversion = "1"\ndependencies = {list(dependencies)}\n'


CARGO = cargo.workspace(app=cargo.uses("base"), base="", other="")
UV = {
    "pyproject.toml": '[tool.uv]\nworkspace.members = ["libs/*"]\nsources.base.workspace = true\n',
    "libs/app/pyproject.toml": pyproject("app", "base"),
    "libs/base/pyproject.toml": pyproject("base"),
    "libs/other/pyproject.toml": pyproject("other"),
}
GO = {
    "go.work": "go 1.22\nuse (\n./modules/app\n./modules/base\n./modules/other\n)\n",
    "modules/app/go.mod": "module example.com/app\ngo 1.22\nrequire example.com/base v0.0.0\n",
    "modules/base/go.mod": "module example.com/base\ngo 1.22\n",
    "modules/other/go.mod": "module example.com/other\ngo 1.22\n",
}
ALL = CARGO | node("vitest") | UV | GO | {"tests/test_all.py": ""}
