"""What the name of a real job tells."""

import pytest

from control_plane.actions.job_names import JobName, leg_name


@pytest.mark.parametrize(
    ("name", "word", "has_it"),
    [
        ("Linux / Stage - DC Tools Core", "dctoolscore", True),
        ("Test hipdnn-samples", "hipdnn", False),
        ("Test rocblaslt", "rocblas", False),
        ("Wheels py3.12", "3.12", True),
    ],
)
def test_a_name_has_whole_words(name, word, has_it):
    assert (word in JobName(name).words()) == has_it


@pytest.mark.parametrize(("words", "place"), [(["linux", "3.12"], ""), (["a b"], "3"), ([], "0")])
def test_a_generated_name_states_its_group_in_a_called_workflow_too(words, place):
    name = JobName("CI / " + leg_name("unit_tests", words, place=place))
    assert name.stated_group(["unit", "unit_tests"]) == "unit_tests"
