"""What an adopted workflow sets for all of its jobs does not break the two that it gains."""

from support.act import ACTION
from support.running import cli

PATH = ".github/workflows/ci.yml"
WORKFLOW = """\
on: pull_request
permissions: {}
env:
  PIP_CONSTRAINT: constraints.txt
defaults:
  run:
    shell: python {0}
    working-directory: src
jobs:
  release:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: {pattern: "*", path: src/dist}
      - run: import os; assert os.listdir() == ["a.c"], os.listdir()
"""


def test_its_defaults_and_env_do_no_harm_and_its_download_gets_nothing_new(act):
    act.workspace.commit({PATH: WORKFLOW})
    cli("adopt", PATH, "--action", ACTION, cwd=act.workspace.root)
    act.workspace.commit()
    run = act.run("pull_request", act.workspace.pull_request({"src/a.c": "1"}))
    assert run.jobs == dict.fromkeys(["setup", "release", "gate"], "success")
