import dataclasses

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import leakaudit
from benchmarks.calibration import shares, simulated_verdict
from benchmarks.common import pipeline_for
from leakaudit.core.adversaries import bounded_loss
from leakaudit.core.registry import ADVERSARIES
from leakaudit.engine import selection
from tests.engine.cases import PAPER, by_name, codes, fitted, people, quick_audit, true_model

CANDIDATES, HOLDOUT = people(2000, 1), people(2000, 2)


def forest():
    return RandomForestClassifier(15, random_state=0)


def test_a_clean_model_passes_and_the_verdict_states_its_scope():
    report = quick_audit(true_model, CANDIDATES, HOLDOUT)

    assert report.verdict == "pass"
    assert "only for the adversaries that the request named" in report.reasons[1]
    assert "whole training set" in report.reasons[2]


def test_an_overfitted_model_fails_unless_the_policy_allows_it():
    model = fitted(forest(), CANDIDATES)
    lenient = quick_audit(model, CANDIDATES, HOLDOUT, policy={"max_advantage": 0.9})

    assert quick_audit(model, CANDIDATES, HOLDOUT).verdict == "fail"
    assert lenient.verdict == "pass"


@pytest.mark.parametrize(
    ("advantage", "limits"),
    [
        (0, {"pass": (0.9, 1)}),
        (0.1, {"pass": (0, 0.1), "fail": (0, 0.1)}),
        (0.2, {"fail": (0.95, 1)}),
    ],
)
def test_verdicts_are_calibrated(advantage, limits):
    seen = shares([simulated_verdict(advantage, seed) for seed in range(30)])

    for verdict, (least, most) in limits.items():
        assert least <= seen[verdict] <= most


@pytest.mark.parametrize("release", ["labels", "file"])
@pytest.mark.parametrize("estimator", [RandomForestClassifier, RandomForestRegressor])
def test_no_adversary_gains_on_a_model_trained_on_neither_set(estimator, release):
    report = leakaudit.audit(
        fitted(estimator(10, random_state=0), people(1000, 3)),
        CANDIDATES[:1000],
        HOLDOUT[:1000],
        "y",
        adversaries=[adversary.name for adversary in ADVERSARIES],
        release=release,
        sensitive=["smoker"],
        robustness={"radius": 0.1},
        collusion={"keys": ["one", "two"]},
    )

    assert not [each for each in report.skipped if "crashed" in each.reason]
    assert len(report.membership) >= 9
    for result in (*report.membership, *report.attribute):
        assert result.advantage.value <= 1.8 * (result.advantage.value - result.advantage.low)
    assert all(result.auc.value < 0.56 for result in report.membership)
    assert report.exposure.count == 0
    assert report.privacy.epsilon_lower_bound < 0.1


def test_too_few_rows_is_inconclusive_and_says_how_many_would_decide():
    report = quick_audit(true_model, CANDIDATES[:150], HOLDOUT[:150])
    needed = report.rows_needed

    assert report.verdict == "inconclusive"
    assert f"About {needed:,} rows a side" in report.reasons[0]
    assert quick_audit(true_model, people(needed, 4), people(needed, 5)).verdict == "pass"


def both():
    return pd.concat([CANDIDATES, HOLDOUT])


def as_service(model):
    return lambda rows: model.predict_proba(rows)


UNEARNED = {
    "shared_rows": lambda: quick_audit(fitted(forest(), CANDIDATES), CANDIDATES, CANDIDATES),
    "refitted_on_holdout": lambda: quick_audit(fitted(forest(), both()), CANDIDATES, HOLDOUT),
    "partial_candidates": lambda: quick_audit(
        true_model, CANDIDATES, HOLDOUT, training_size=24_000
    ),
    "sets_swapped": lambda: quick_audit(fitted(forest(), HOLDOUT), CANDIDATES, HOLDOUT),
    "membership_unknown": lambda: quick_audit(
        true_model, CANDIDATES, HOLDOUT, membership="unknown"
    ),
    "no_better_than_constant": lambda: quick_audit(
        lambda rows: 1 / (1 + np.exp(-rows.c)), CANDIDATES, HOLDOUT
    ),
    "shared_people": lambda: quick_audit(
        true_model,
        CANDIDATES.assign(id=range(2000)),
        HOLDOUT.assign(id=range(1990, 3990)),
        group="id",
    ),
    "no_labels": lambda: leakaudit.audit(true_model, CANDIDATES, HOLDOUT.drop(columns="y"), "y"),
    "file_not_examined": lambda: quick_audit(true_model, CANDIDATES, HOLDOUT, release="file"),
    "scores_not_examined": lambda: quick_audit(
        lambda rows: true_model(rows) > 0.5,
        CANDIDATES,
        HOLDOUT,
        release="scores",
        adversaries=["bounded_loss"],
    ),
}


@pytest.mark.parametrize("cause", UNEARNED)
def test_a_pass_must_be_earned(cause):
    report = UNEARNED[cause]()

    assert report.verdict == "inconclusive"
    assert cause in codes(report.obstacles)


def test_a_forest_fitted_on_both_tables_does_not_pass_without_its_file_either():
    model = as_service(fitted(RandomForestClassifier(40, random_state=0), both()))

    report = leakaudit.audit(model, CANDIDATES, HOLDOUT, "y")

    assert "refitted_on_holdout" in codes(report.obstacles)


def test_a_crashed_adversary_costs_the_pass_but_not_the_audit(monkeypatch):
    broken = dataclasses.replace(bounded_loss.ADVERSARY, score=lambda evidence: int("a cell"))
    monkeypatch.setattr(selection, "ADVERSARIES", (broken, *ADVERSARIES[1:]))

    report = quick_audit(true_model, CANDIDATES, HOLDOUT)

    assert (report.verdict, codes(report.obstacles)) == ("inconclusive", {"adversary_failed"})
    assert list(by_name(report.membership)) == PAPER[1:]
    assert "a cell" not in report.model_dump_json()


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_a_file_that_nobody_could_read_does_not_pass_as_a_file():
    model = fitted(MLPClassifier((2,), max_iter=60, random_state=0), CANDIDATES)

    report = quick_audit(model, CANDIDATES, HOLDOUT, adversaries=["threshold", "equations"])

    assert codes(report.obstacles) == {"file_not_examined"}
    assert "For a release of scores the verdict would be pass" in report.reasons[0]


@pytest.mark.parametrize("refitted", [False, True])
def test_a_mild_refit_of_a_booster_that_states_no_size_does_not_pass(refitted):
    booster = pytest.importorskip("xgboost").XGBClassifier(n_estimators=5, max_depth=2)
    model = fitted(booster, pd.concat([CANDIDATES, HOLDOUT][: 1 + refitted]))

    report = quick_audit(model, CANDIDATES, HOLDOUT, release="labels")

    assert codes(report.obstacles) == ({"refitted_on_holdout"} if refitted else set())


def test_columns_in_another_order_than_in_training_do_not_pass():
    model = forest().fit(CANDIDATES[["a", "c", "smoker", "b"]].to_numpy(), CANDIDATES.y)

    wrong = quick_audit(model, CANDIDATES, HOLDOUT)
    right = quick_audit(model, CANDIDATES, HOLDOUT, features=["a", "c", "smoker", "b"])

    assert (codes(wrong.obstacles), right.verdict) == ({"column_order"}, "fail")


@pytest.mark.parametrize("trained", ["abcdef", "abcefd", "bcadef", "bacdfe", "bcaefd"])
def test_several_columns_out_of_order_do_not_pass(trained):
    def widened(table, seed):
        d, e, f = np.random.default_rng(seed).normal(size=(3, 2000))
        return table.drop(columns="smoker").assign(d=d, e=e, f=f)

    candidates, holdout = widened(CANDIDATES, 5), widened(HOLDOUT, 6)
    model = KNeighborsClassifier(3).fit(candidates[[*trained]].to_numpy(), candidates.y)

    report = quick_audit(model, candidates, holdout)

    assert (report.verdict == "fail") == (trained == "abcdef")
    assert report.verdict != "pass"


def test_dates_that_reach_a_hidden_encoder_as_text_do_not_pass():
    def dated(table, first):
        hours = np.random.default_rng(0).permutation(4000)[first::2]
        return table.assign(seen=pd.Timestamp("2020") + pd.to_timedelta(hours, "h"))

    def as_text(table):
        return table.assign(seen=table.seen.astype(str))

    candidates, holdout = dated(CANDIDATES, 0), dated(HOLDOUT, 1)
    hidden = FunctionTransformer(lambda column: column.astype(object))
    encode = make_pipeline(hidden, OneHotEncoder(handle_unknown="ignore"))
    columns = make_column_transformer((encode, ["seen"]), remainder="passthrough")
    model = fitted(make_pipeline(columns, LogisticRegression(C=100)), candidates)

    misfed = quick_audit(model, as_text(candidates), as_text(holdout), release="scores")

    assert quick_audit(model, candidates, holdout, release="scores").verdict == "fail"
    assert codes(misfed.obstacles) == {"dates_as_text"}


def test_a_column_that_was_scaled_outside_the_model_does_not_pass():
    def scaled(table):
        return table.assign(b=table.b / 10, c=table.c / 10)

    model = fitted(forest(), scaled(CANDIDATES))
    adversaries = ["threshold", "rmia"]

    raw = quick_audit(model, CANDIDATES, HOLDOUT, adversaries=adversaries)
    as_trained = quick_audit(model, scaled(CANDIDATES), scaled(HOLDOUT), adversaries=adversaries)

    assert (codes(raw.obstacles), as_trained.verdict) == ({"worse_than_its_recipe"}, "fail")
    confirmed = {"adversaries": adversaries, "inputs_confirmed": True}
    assert not quick_audit(model, CANDIDATES, HOLDOUT, **confirmed).obstacles


def test_class_weights_are_not_taken_for_a_wrong_order():
    rng = np.random.default_rng(0)
    rows = rng.normal([45, 5, 100], [12, 2, 20], (12_000, 3))
    rare = (rows[:, 0] - 45) / 12 - (rows[:, 1] - 5) / 4 + rng.logistic(size=12_000) > 2.7
    model = LogisticRegression(class_weight="balanced").fit(rows[:6000], rare[:6000])
    table = pd.DataFrame(rows, columns=["a", "b", "c"]).assign(y=rare)

    assert quick_audit(model, table[:6000], table[6000:]).verdict == "pass"


def test_an_unnamed_model_that_saw_neither_set_passes_with_a_doubt():
    others = people(2000, 3)
    model = forest().fit(others.drop(columns="y").to_numpy(), others.y)

    report = quick_audit(model, CANDIDATES, HOLDOUT, adversaries=["threshold", "rmia"])

    assert (report.verdict, codes(report.warnings)) == ("pass", {"looks_untrained"})


def test_a_rare_class_that_is_never_predicted_can_pass_as_labels():
    def rare(table):
        return table.assign(y=table.y * (np.arange(2000) % 20 == 0))

    model = fitted(LogisticRegression(), rare(CANDIDATES))
    options = {"release": "labels", "adversaries": ["bounded_loss"]}

    assert quick_audit(model, rare(CANDIDATES), rare(HOLDOUT), **options).verdict == "pass"


def test_many_rows_for_each_person_do_not_expose_a_clean_model():
    def visits(table, first_id):
        return table.assign(id=first_id + np.arange(2000)).loc[np.repeat(np.arange(2000), 25)]

    for candidates, holdout in ((CANDIDATES, HOLDOUT), (HOLDOUT, CANDIDATES)):
        report = quick_audit(true_model, visits(candidates, 0), visits(holdout, 2000), group="id")
        assert report.verdict == "pass", report.reasons


def test_a_noisier_holdout_does_not_fail_a_clean_model():
    report = quick_audit(true_model, CANDIDATES, people(2000, 2, noise=6))

    assert by_name(report.membership)["bounded_loss"].advantage.low > 0.15
    assert report.verdict == "inconclusive"
    assert "distribution_shift" in codes(report.warnings)


def test_a_mild_shift_does_not_excuse_a_gross_leak():
    noisy = people(2000, 1, noise=5)
    holdout = people(2000, 2, noise=5).assign(c=lambda table: table.c + 0.4)

    report = quick_audit(fitted(DecisionTreeClassifier(), noisy), noisy, holdout)

    assert report.shift.columns == ["c"]
    assert report.verdict == "fail"


def test_class_shares_neither_excuse_a_leak_nor_fail_a_clean_model():
    def undersampled(table):
        return table[(table.y == 1) | (np.arange(len(table)) % 6 == 0)]

    def biased(rows):
        return true_model(rows) ** 0.1

    candidates = undersampled(people(4000, 1))
    clean = quick_audit(biased, candidates, HOLDOUT)
    leaking = quick_audit(fitted(forest(), candidates), candidates, HOLDOUT)

    assert by_name(clean.membership)["bounded_loss"].advantage.low > 0.15
    assert clean.verdict == "inconclusive"
    assert (leaking.verdict, leaking.shift.declared) == ("fail", False)


def saved(table, planted=False):
    chances = true_model(table)
    return table.assign(p=np.where(planted, np.abs(table.y - 1e-9), chances))


def test_a_few_exposed_records_are_named_and_block_a_pass():
    planted = np.arange(5000) % 50 == 0
    report = quick_audit(
        None, saved(people(5000, 1), planted), saved(people(5000)), predictions=["p"]
    )
    records = report.records[report.records.set == "candidates"]

    assert report.verdict == "inconclusive"
    assert set(np.flatnonzero(planted)) <= set(report.exposure.rows)
    assert set(records.row[records.exposed]) == set(report.exposure.rows)


def test_a_small_class_that_is_memorised_is_flagged_and_a_tiny_one_is_not_named():
    def table(seed, member):
        rng = np.random.default_rng(seed)
        labels = rng.choice(["common", "rare"], 3000, p=[0.95, 0.05])
        labels[:3] = "tiny"
        own = np.where(labels == "rare", 0.3 + 0.3 * member, 0.8) + rng.uniform(0, 0.19, 3000)
        chances = {f"p_{c}": np.where(labels == c, own, (1 - own) / 2) for c in np.unique(labels)}
        return pd.DataFrame({"x": rng.normal(size=3000), "y": labels, **chances})

    columns = ["p_tiny", "p_common", "p_rare"]
    report = quick_audit(None, table(1, True), table(2, False), predictions=columns)

    assert [(each.value, each.over_limit) for each in report.slices] == [
        ("rare", True),
        ("common", False),
    ]
    assert report.small_slices[0].count == 1
    assert "leaking_slices" in codes(report.obstacles)


def test_an_attribute_revealed_about_everybody_is_said_and_can_fail():
    def table(seed):
        rng = np.random.default_rng(seed)
        x, t = rng.normal(size=(2000, 12)), rng.integers(2, size=2000)
        return pd.DataFrame(x).add_prefix("x").assign(t=t, y=3 * x.sum(axis=1) + t)

    def audit(**policy):
        options = {"adversaries": ["general"], "sensitive": ["t"], "policy": policy}
        return quick_audit(fitted(Ridge(), table(3)), table(1), table(2), **options)

    assert audit().verdict == "pass"
    assert "reveals 't' about everybody" in audit().reasons[-1]
    assert audit(max_attribute_gain=0.2).verdict == "fail"


def test_a_refuted_claim_of_privacy_fails():
    model = fitted(forest(), CANDIDATES)
    refuted, stands = (
        quick_audit(model, CANDIDATES, HOLDOUT, claimed_epsilon=claim, policy={"max_advantage": 1})
        for claim in (0.1, 20)
    )

    assert (refuted.verdict, stands.verdict) == ("fail", "pass")
    assert refuted.privacy.advantage_ceiling == pytest.approx(np.e**0.1 - 1)


def test_more_rows_in_the_file_than_stated_is_a_warning():
    model = fitted(forest(), people(8000, 3))

    report = quick_audit(model, CANDIDATES, HOLDOUT, training_size=2000)

    assert "more_rows_than_stated" in codes(report.warnings)


def test_two_stretches_of_time_are_inconclusive_with_the_columns_named(public_table):
    bank = public_table("bank_marketing")
    model = pipeline_for(bank[20_000:22_000], "y", LogisticRegression(max_iter=300))

    report = leakaudit.audit(model, bank[:2000], bank[-2000:], "y", release="scores")

    assert report.verdict == "inconclusive"
    assert {"euribor3m", "month"} <= set(report.shift.columns)
    assert "different populations" in report.reasons[0]


def test_a_regression_tree_gives_away_a_genotype(public_table):
    iwpc = public_table("iwpc").sample(frac=1, random_state=0)
    tree = pipeline_for(iwpc[:2400], "dose", DecisionTreeRegressor(max_depth=15, random_state=0))

    report = leakaudit.audit(tree, iwpc[:2400], iwpc[2400:], "dose", sensitive=["vkorc1"])

    assert report.verdict == "fail"
    assert by_name(report.attribute)["general"].advantage.low > 0.2
