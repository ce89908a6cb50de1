import pytest

from leakaudit.core.results import Estimate
from leakaudit.report.advice import advise
from tests.report.samples import changed, sample


def advice(report):
    return "\n".join(f"{step.title}. {step.detail}" for step in advise(report))


def with_levels(verdict, labels, scores, advantage=0.08, **changes):
    figures = {"advantage": Estimate(advantage, 0.04, 0.14), "detection": None}
    headlines = [
        headline.model_copy(update={"verdict": standing, **figures})
        for headline, standing in zip(sample().headlines, (labels, scores, verdict), strict=True)
    ]
    return sample(verdict, headlines=headlines, **changes)


def test_a_pass_asks_only_for_the_audited_release():
    report = changed(sample("pass"), plan={"release": "scores"})
    (step,) = advise(report)
    assert "no more than its scores" in step.detail


@pytest.mark.parametrize(
    ("verdict", "labels", "scores", "expected"),
    [
        ("fail", "pass", "pass", "Serve the model instead"),
        ("fail", "pass", "fail", "Serve decisions only"),
        ("fail", "pass", "inconclusive", "Serve decisions only"),
        ("fail", "inconclusive", "inconclusive", "may be enough to pass"),
        ("fail", None, "fail", "Serve decisions only"),
        ("inconclusive", "pass", "pass", "Serve the model instead"),
    ],
)
def test_suggests_the_most_generous_release_that_would_do(verdict, labels, scores, expected):
    assert expected in advice(with_levels(verdict, labels, scores))


def test_holds_out_no_hope_for_a_release_that_seems_over_the_limit():
    assert "Serve" not in advice(with_levels("fail", "fail", "inconclusive", advantage=0.12))


def test_does_not_suggest_serving_a_model_whose_decisions_leak():
    text = advice(with_levels("fail", "fail", "fail"))
    assert "Serve" not in text
    assert "Handing out less is no cure" in text


@pytest.mark.parametrize(
    ("estimator", "expected"),
    [
        ("RandomForestClassifier", "shallower trees"),
        ("LGBMClassifier", "fewer rounds"),
        ("LogisticRegression", "stronger penalty"),
        (None, "simpler"),
    ],
)
def test_regularising_is_put_in_the_terms_of_the_model(estimator, expected):
    assert expected in advice(changed(sample(), plan={"estimator": estimator}))


def test_a_regressor_has_no_decisions_to_fall_back_on():
    report = changed(with_levels("fail", "pass", "fail"), plan={"task": "regression"})
    assert "Serve" not in advice(report)


def test_does_not_blame_overfitting_without_a_gap():
    report = changed(sample(), generalization={"gap": {"value": 0.01, "low": -0.01, "high": 0.03}})
    assert "memorises" not in advice(report)


def test_counts_the_holdout_rows_still_needed():
    report = changed(sample("inconclusive", rows_needed=6000), plan={"holdout": 400})
    assert advise(report)[0].title == "Collect about 5,600 more holdout rows"


def test_more_holdout_is_not_asked_for_when_candidates_are_what_is_short():
    report = changed(sample("inconclusive", rows_needed=2000), plan={"candidates": 300})
    assert "more holdout" not in advice(report)


def test_each_obstacle_is_a_step():
    obstacle = {"code": "sets_overlap", "message": "Take the shared rows out of the holdout."}
    assert advise(sample("inconclusive", obstacles=[obstacle]))[0].detail == obstacle["message"]


@pytest.mark.parametrize(
    ("adversary", "expected"), [("colluding", "training code"), ("stored_rows", "keeps no rows")]
)
@pytest.mark.parametrize("over_limit", [True, False])
def test_some_adversaries_have_a_cure_of_their_own(adversary, expected, over_limit):
    update = {"adversary": adversary, "over_limit": over_limit}
    report = sample(membership=[sample().membership[0].model_copy(update=update)])
    assert (expected in advice(report)) == over_limit


def test_a_refuted_claim_comes_first():
    report = changed(sample(), privacy={"claimed_epsilon": 0.5, "refuted": True})
    assert advise(report)[0].title == "Withdraw the claim of differential privacy"
    assert "training with differential privacy" not in advice(report)


def test_a_column_revealed_about_everybody_is_raised_even_on_a_pass():
    warning = {"code": "attribute_revealed", "message": "The model reveals 'marital_status'."}
    assert "may reveal “marital_status”" in advice(sample("pass", warnings=[warning]))
    assert "may reveal" not in advice(sample("fail"))


def test_records_are_not_called_exposed_when_the_sets_differ():
    assert "exposed" not in advice(changed(sample(), shift={"declared": True}))


def test_names_the_columns_groups_and_records_at_risk():
    text = advice(sample(rows=3000))
    assert "Drop or coarsen “marital_status”" in text
    assert "“marital_status” is “widowed”" in text
    assert "1,000 records" in text
