"""An input never takes a value that the runner or the shell set."""

import re
import shutil
import subprocess

import pytest
from support.packs import pack
from support.running import ROOT, cli, write

from control_plane import InputError, load_rules


def with_input(name):
    return pack(f"inputs.{name} = 'rust'\njobs.a.row.x = '{{{name}}}'")


@pytest.mark.parametrize(
    "name",
    [
        "lang",
        "home",
        "path",
        "ci",
        "os",
        "user",
        "username",
        "shell",
        "tz",
        "temp",
        "hostname",
        "lc_all",
        "github_ref",
        "runner_os",
        "java_home",
        "no_proxy",
    ],
)
def test_it_is_refused_with_a_name_that_loads(name):
    write("ci-rules/pack.toml", f"format = 2\ninputs.{name} = 'rust'\njobs.a.row.x = '{{{name}}}'")
    message = cli("check", status=2).stderr
    assert f"pack.toml:2: inputs.{name}: " in message
    assert f"{name.upper()} belongs to" in message
    offered = re.search(r"for example to (\w+)", message)[1]
    assert offered in with_input(offered).inputs


@pytest.mark.parametrize(
    "name", ["env", "arch", "python", "python_version", "java_version", "git_ref", "runner", "link", "input_file"]
)
def test_ordinary_names_load(name):
    assert name in with_input(name).inputs


def test_no_input_can_have_a_variable_of_the_shell_or_of_the_action():
    printed = subprocess.run([shutil.which("bash"), "-c", "env; true"], env={}, capture_output=True, text=True).stdout
    of_shell = re.findall(r"(?m)^([A-Z]\w*)=", printed)
    of_action = re.findall(r"(?m)^ +([A-Z][A-Z_]+): ", (ROOT / "action.yml").read_text())
    assert "PWD" in of_shell
    assert "CONTROL_PLANE_RULES" in of_action
    for variable in [*of_shell, *of_action]:
        with pytest.raises(InputError, match="belongs to"):
            with_input(variable.lower())


def test_therocks_inputs_load():
    assert {"ci_config_path", "python_version", "release_type"} <= load_rules("therock").inputs.keys()
