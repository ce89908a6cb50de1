import numpy as np
import pytest

from leakaudit.core.judge import sanity


@pytest.mark.parametrize("distinct", [4, 200, 3000, 100_000])
def test_natural_duplicates_are_fine(distinct):
    rng = np.random.default_rng(distinct)
    members = np.arange(3000) < 2000
    chances = [
        sanity.shared_rows(rng.integers(distinct, size=3000), members, 0)[1] for _ in range(60)
    ]

    assert np.sum(np.array(chances) <= 0.01) <= 3


@pytest.mark.parametrize("distinct", [4, 200, 100_000])
def test_one_table_twice_is_caught_however_few_its_distinct_rows(distinct):
    table = np.random.default_rng(0).integers(distinct, size=2000)

    count, chance = sanity.shared_rows(np.tile(table, 2), np.arange(4000) < 2000, 0)

    assert count == 2000
    assert chance <= 0.01


def test_a_few_copied_rows_are_caught():
    contents = np.arange(4000)
    contents[-12:] = contents[:12]

    assert sanity.shared_rows(contents, np.arange(4000) < 2000, 0)[1] <= 0.01


def test_a_class_weighted_model_beats_a_constant_and_noise_does_not():
    rng = np.random.default_rng(0)
    labels = (rng.random(4000) < 0.03).astype(int)
    balanced = 1 / (1 + np.exp(-(rng.normal(size=4000) + labels - 0.5)))
    noise = rng.random(4000)

    assert sanity.beats_a_constant(np.column_stack([1 - balanced, balanced]), labels)
    assert not sanity.beats_a_constant(np.column_stack([1 - noise, noise]), labels)
