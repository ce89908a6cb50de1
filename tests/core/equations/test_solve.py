import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import roc_auc_score

from leakaudit.core.equations import Equations, Moments, Sum, System, Tally, bands
from leakaudit.core.equations.solve import solve
from leakaudit.core.errors import Cancelled, ModelError

PEOPLE = 600
MEMBERS = np.arange(PEOPLE) % 2 == 0


def random_trees(trees, cells=20, rate=1.0, false=0):
    rng = np.random.default_rng(0)
    tallies = []
    for number in range(trees):
        where, term = rng.integers(cells, size=PEOPLE), rng.normal(size=PEOPLE)
        drawn = MEMBERS & (rng.random(PEOPLE) < rate)
        totals = np.bincount(where, term * drawn) + 1000 * (number < false)
        tallies.append(
            Tally.of(where, [Sum(None, np.bincount(where, drawn)), Sum(term, totals)], rate)
        )
    return Equations((System(tuple(tallies), fitted=300),))


def ratios(equations, **options):
    return solve(equations, np.ones((1, PEOPLE)), 300, **options)[0]


def test_enough_exact_equations_recover_everyone():
    """Donoho and Tanner 2010: half as many random equations as unknowns suffice in a box."""
    assert roc_auc_score(MEMBERS, ratios(random_trees(11))) > 0.995


def test_a_few_false_equations_do_not_wreck_the_solution():
    assert roc_auc_score(MEMBERS, ratios(random_trees(13, false=1))) > 0.99


def test_few_equations_give_the_least_squares_answer():
    rng = np.random.default_rng(1)
    features = rng.normal(size=(PEOPLE, 10))
    totals = features[MEMBERS].sum(axis=0)[:, None]
    block = Moments.of(features.astype(np.float32), np.ones((PEOPLE, 1)), totals, 0 * totals)
    nearest = features @ np.linalg.lstsq(features, MEMBERS - 0.5)[0]
    # Near even odds, a log ratio is four times the change in chance.
    assert ratios(Equations((System(moments=(block,)),))) == pytest.approx(4 * nearest, abs=0.06)


def test_one_row_in_a_cell_gets_its_exact_likelihood_ratio():
    """A member escapes each draw with chance 1 − rate; one that was drawn is a member for sure."""
    counts = (np.arange(PEOPLE) == 0).astype(float)
    tally = Tally.of(np.arange(PEOPLE), [Sum(None, counts)], 0.6)
    found = ratios(Equations((System((tally, tally), fitted=300),)))
    assert found[1:] == pytest.approx(2 * np.log(0.4), abs=0.01)
    assert found[0] > 10


def test_propagation_sees_through_random_draws():
    assert roc_auc_score(MEMBERS, ratios(random_trees(40, cells=60, rate=0.63))) > 0.97


def test_the_compact_form_gives_the_same_answer(monkeypatch):
    cached = ratios(random_trees(3))
    monkeypatch.setattr(bands, "CACHED", 0)
    monkeypatch.setattr(bands, "BLOCK", 250)
    assert ratios(random_trees(3)) == pytest.approx(cached, abs=0.05)


@pytest.mark.parametrize("rate", [1.0, 0.5])
def test_a_cancelled_audit_stops_the_solver(rate):
    def cancelled():
        raise Cancelled

    with pytest.raises(Cancelled):
        ratios(random_trees(3, rate=rate), proceed=cancelled)


@given(st.integers(0, 10_000), st.integers(1, 30), st.floats(1e-6, 1e6))
def test_a_tally_keeps_true_sums_true(seed, cells, scale):
    rng = np.random.default_rng(seed)
    where, members = rng.integers(cells, size=50), rng.random(50) < 0.5
    terms = scale * rng.normal(1, size=(2, 50))
    sums = [Sum(term, np.bincount(where, term * members, cells)) for term in terms]
    tally = Tally.of(where, [Sum(None, np.bincount(where, members, cells)), *sums])
    for term, totals in zip(tally.coefficients(), tally.totals, strict=True):
        assert np.bincount(tally.cells, term * members) == pytest.approx(totals, abs=0.02)


def test_every_half_precision_term_is_widened_as_numpy_does():
    terms = np.arange(2**16).astype(np.uint16).view(np.float16)
    terms, one = terms[None, np.isfinite(terms)], np.ones((1, 1))
    assert (Tally(np.zeros(terms.size, int), terms, one, one, one[0]).coefficients() == terms).all()


def test_the_wire_form_changes_nothing():
    sent = Equations(random_trees(3).systems, ("a note",), "a loss")
    received = Equations.from_arrays(sent.to_arrays(), PEOPLE)
    assert (received.notes, received.weakened) == (("a note",), "a loss")
    assert (ratios(received) == ratios(sent)).all()


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("cells", lambda cells: cells + 100),
        ("cells", lambda cells: cells[1:]),
        ("cells", lambda cells: cells.astype(float)),
        ("totals", lambda totals: totals * np.nan),
        ("terms", lambda terms: terms.astype(float)),
        ("noise", lambda noise: noise - 1),
        ("rates", lambda rates: rates + 1),
        ("terms_shapes", lambda shapes: shapes[:, ::-1]),
        ("systems", lambda systems: systems + np.inf),
        ("systems", lambda systems: systems[:0]),
    ],
)
def test_malformed_arrays_are_refused(name, spoil):
    arrays = random_trees(2).to_arrays()
    with pytest.raises(ModelError, match="malformed"):
        Equations.from_arrays({**arrays, name: spoil(arrays[name])}, PEOPLE)
