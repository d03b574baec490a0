"""The cost model against a brute-force average over every set of retrained modules."""

import itertools
import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driftnb.complexity import approximate_cost_ratio, cost_ratio, modular_cost, unstructured_cost


@given(st.floats(0, 10), st.floats(1, 1000), st.lists(st.floats(0, 1), min_size=1, max_size=5))
def test_the_cost_is_the_mean_over_all_outcomes(detection, training, chances):
    mean = sum(
        math.prod(chance if hit else 1 - chance for chance, hit in zip(chances, outcome))
        * sum(detection + hit * training / len(chances) for hit in outcome)
        for outcome in itertools.product([0, 1], repeat=len(chances))
    )
    assert modular_cost(detection, training, chances) == pytest.approx(mean)
    assert approximate_cost_ratio(chances) <= min(1, cost_ratio(detection, training, chances) + 1e-12)


def test_exclusive_changes_save_the_number_of_modules():
    assert unstructured_cost(0, 50, 0.6) == pytest.approx(3 * modular_cost(0, 50, [0.1, 0.2, 0.3]))


@pytest.mark.parametrize(
    ("arguments", "name"),
    [((-1, 1, [0]), "detection"), ((1, 0, [0]), "training")]
    + [((1, 1, bad), "probabilities") for bad in ([], 0.5, [1.1], [math.nan], [0.5j])],
)
def test_bad_input_is_named(arguments, name):
    with pytest.raises(ValueError, match=name):
        cost_ratio(*arguments)
