"""Packs, fixtures and plans from earlier releases keep opening, and keep giving what they gave."""

import json
import re
from pathlib import Path
from typing import NamedTuple

import pytest
from stored.results import read_lines, results
from support.running import cli, cli_plan, write

HERE = Path(__file__).parent
PACKS = sorted((HERE / "format1").iterdir())


class Correction(NamedTuple):
    """A stored result that was wrong. The files stay as recorded, and the text is replaced as they are read."""

    why: str
    pattern: str
    replacement: str


CORRECTED_ON_PURPOSE = [
    Correction(
        "TheRock publishes ROCm's packages on new hosts",
        r"https://rocm\.nightlies\.amd\.com/whl-multi-arch/",
        "https://nightly.repo.amd.com/rocm/whl-next/",
    ),
    Correction("TheRock names a dev build's JAX wheels +devrocm", r"\+rocm(?=[\d.]+dev)", "+devrocm"),
]


def expected(folder):
    text = (folder / "results.jsonl").read_text(encoding="utf-8")
    for correction in CORRECTED_ON_PURPOSE:
        text = re.sub(correction.pattern, correction.replacement, text)
    return [json.loads(line) for line in text.splitlines()]


@pytest.mark.parametrize("folder", PACKS, ids=lambda folder: folder.name)
def test_a_stored_pack_gives_its_stored_results(folder):
    cases = zip(read_lines(folder / "fixtures.jsonl"), results(folder), expected(folder), strict=True)
    for number, (fixture, fresh, stored) in enumerate(cases, 1):
        where = f"{folder.name}/fixtures.jsonl:{number}: {fixture}"
        assert fresh == stored, where
        # To Python, True equals 1. To a workflow it does not.
        assert json.dumps(fresh, sort_keys=True) == json.dumps(stored, sort_keys=True), where


@pytest.mark.parametrize("correction", CORRECTED_ON_PURPOSE, ids=lambda correction: correction.why)
def test_each_correction_corrects_something(correction):
    assert any(re.search(correction.pattern, (folder / "results.jsonl").read_text("utf-8")) for folder in PACKS)


def test_stored_files_still_open():
    folder = HERE / "v1"
    stored, fresh = json.loads((folder / "plan.json").read_text()), cli_plan(folder / "fixture.json", "--rules", folder)
    assert [job["matrix"] for job in fresh["jobs"].values()] == [job["matrix"] for job in stored["jobs"].values()]
    needs = write("needs.json", {group: {"result": "success"} for group in ("build", "test")})
    assert "passes" in cli("gate", "--plan", folder / "plan.json", "--needs", needs).stdout
