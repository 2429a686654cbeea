"""In random histories, no gate passes unless each wanted row has really passed on the same inputs.

To play more of them: SIMULATED_SEEDS=100-199 pytest -s tests/proof/test_simulation.py
"""

import ast
import os
from collections import Counter
from pathlib import Path

import urllib3
from support.github import FakeGitHub
from support.simulation import oracle
from support.simulation.history import History
from support.simulation.world import World

FIRST_SEED, LAST_SEED = map(int, os.environ.get("SIMULATED_SEEDS", "21-23").split("-"))
STEPS = 40


def play(folder, site, seed, steps):
    folder.mkdir()
    with FakeGitHub() as github:
        github.checks_answers = False
        world = World(folder, github, site)
        History(world, seed).play(steps)
    assert github.violations == []
    return world


def test_no_gate_passes_unless_each_wanted_row_has_really_passed(tmp_path, site, monkeypatch):
    monkeypatch.setattr(urllib3.Retry, "sleep", lambda *_: None)
    counts = Counter()
    faults = []
    for seed in range(FIRST_SEED, LAST_SEED + 1):
        world = play(tmp_path / str(seed), site, seed, range(STEPS))
        print(f"seed {seed}: {dict(world.counts)}")
        if world.faults:
            print(*world.log, *world.faults, sep="\n")
        counts += world.counts
        faults += [f"seed {seed}, {fault}" for fault in world.faults]

    assert faults == []
    assert counts["green gates"] > counts["red gates"] > 0
    assert counts["stages left out"] > 0.1 * counts["wanted rows"]
    assert counts["other rows left out"] > 0.05 * counts["wanted rows"]
    assert counts["rows left to a twin"] > 0


def test_the_oracle_shares_no_code_with_the_planner():
    nodes = ast.walk(ast.parse(Path(oracle.__file__).read_text()))
    imports = [ast.unparse(node) for node in nodes if isinstance(node, ast.Import | ast.ImportFrom)]
    assert imports == ["from dataclasses import dataclass, field"]
