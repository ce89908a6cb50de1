import pytest
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.linear_model import LogisticRegression

from leakaudit.core.references import refitted_on_holdout
from tests.core.references.cases import (
    FOREST,
    FOREST_REGRESSOR,
    audited,
    with_references,
    without_recipe,
)

BOOSTING = HistGradientBoostingClassifier(max_iter=15, early_stopping=False)


@pytest.mark.parametrize(
    ("estimator", "options"),
    [(FOREST, {}), (FOREST, {"hard": True}), (FOREST, {"classes": 4}), (FOREST_REGRESSOR, {})],
)
def test_a_forest_fitted_on_both_sets_is_caught_without_its_recipe(estimator, options):
    evidence, members = audited(estimator, 1000, saw="both", references=4, **options)

    assert refitted_on_holdout(with_references(without_recipe(evidence)), members)


def test_boosting_that_overfits_both_sets_mildly_is_caught():
    evidence, members = audited(BOOSTING, 3000, saw="both")

    assert refitted_on_holdout(with_references(evidence), members)


@pytest.mark.parametrize("saw", ["members", "neither", "many others"])
@pytest.mark.parametrize("estimator", [FOREST, FOREST_REGRESSOR, BOOSTING, LogisticRegression()])
def test_a_model_that_never_saw_the_holdout_is_left_alone(estimator, saw):
    evidence, members = audited(estimator, 1000, saw=saw, references=4)

    assert not refitted_on_holdout(with_references(evidence), members)
