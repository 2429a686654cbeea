"""The other tests trust GitHub's parser and evaluator to object, so these show that they do."""

import pytest
from support.judge import Refused

JOB = "on: push\njobs:\n  a:\n    runs-on: x\n    steps:\n      - run: a\n"
CALLER = "on: push\njobs:\n  a:\n    uses: ./.github/workflows/b.yml\n    with: {size: 1}\n"


def test_the_parser_passes_a_sound_file_and_names_each_fault(judge):
    assert judge.errors(JOB) == []
    assert "Unrecognized named-value: 'secrets'" in judge.errors(JOB + "        if: secrets.T\n")[0]
    assert "unknown job 'b'" in judge.errors(JOB + "  c:\n    needs: b\n    uses: ./.github/workflows/b.yml\n")[0]
    called = {".github/workflows/b.yml": JOB.replace("push", "workflow_call")}
    assert "size is not defined" in judge.errors(CALLER, called)[0]


def test_the_evaluator_gives_values_their_types(judge):
    contexts = {"matrix": {"row": {"minutes": 20, "tags": ["a", None]}}}
    filled = judge.fill(["${{ matrix.row }}", "${{ matrix.ROW.minutes }} and ${{ '}}' }}"], contexts)
    assert filled == [contexts["matrix"]["row"], "20 and }}"]
    with pytest.raises(Refused):
        judge.evaluate("fromJSON('')", {})


def test_a_condition_needs_success_unless_it_has_a_status_function(judge):
    assert judge.holds("'false'", {})
    assert not judge.holds("'always()'", {}, success=False)
    assert judge.holds("${{ !cancelled() }}", {}, success=False)
