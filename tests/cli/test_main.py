"""The command line itself: help, and mistakes in the options."""

import pytest
from support.running import cli

from control_plane.cli.main import COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_is_listed_and_has_help(command):
    assert f"\n  {command} " in cli().stdout
    assert cli("help", command).stdout == cli(command, "--help").stdout
    assert cli(command, "--help").stdout.startswith(f"usage: control-plane {command} ")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["plan", "--lable", "x"], "control-plane plan has no option --lable; did you mean --label?"),
        (["plan", "--workflows=x"], "has no option --workflows; did you mean --workflow?"),
        (["plan", "--zap"], "has no option --zap; see `control-plane plan --help`"),
        (["labels", "x"], "control-plane labels has no use for the argument 'x'"),
        (["help", "plann"], "did you mean 'plan'?"),
    ],
)
def test_a_mistake_gets_a_suggestion_only_if_one_is_close(arguments, message):
    assert message in cli(*arguments, status=2).stderr
