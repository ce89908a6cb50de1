"""Tables as they were exported, through a whole audit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

import leakaudit
from tests.tables.writers import WRITERS

ADVERSARIES = ["bounded_loss", "threshold", "general"]


@pytest.fixture(scope="module")
def tables():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "id": range(500),
            "age": rng.integers(18, 90, 500),
            "income": np.where(rng.random(500) < 0.05, np.nan, rng.normal(4e4, 9e3, 500).round(2)),
            "region": rng.choice(["NA", "EU", "None"], 500),
            "job": rng.choice(["007", "010", "123"], 500),
            "smoker": rng.choice(["yes", "no"], 500),
            "y": rng.choice(["None", "mild", "severe"], 500),
        }
    )
    return table[:250], table[250:]


def tree_for(candidates, text=("region", "job", "smoker"), **encoding):
    rows = candidates.drop(columns=["id", "y"])
    encoder = OneHotEncoder(sparse_output=False, **encoding)
    return make_pipeline(
        make_column_transformer((encoder, list(text)), remainder="passthrough"),
        DecisionTreeClassifier(random_state=0),
    ).fit(rows, candidates["y"])


def audit(model, candidates, holdout, **options):
    defaults = {"label": "y", "sensitive": ["smoker"], "adversaries": ADVERSARIES, "references": 0}
    return leakaudit.audit(model, candidates, holdout, **defaults | options)


def warnings_of(report):
    return {warning.code: warning.message for warning in report.warnings}


@pytest.fixture(scope="module")
def direct(tables):
    model = tree_for(tables[0])
    return model, audit(model, *tables)


def test_raw_values_reach_the_model_so_its_accuracy_gap_is_found(tables, direct):
    model, report = direct
    inside, outside = (model.score(t.drop(columns=["id", "y"]), t["y"]) for t in tables)
    [bounded] = [entry for entry in report.membership if entry.adversary == "bounded_loss"]
    assert bounded.advantage.value == pytest.approx(inside - outside)
    assert report.attribute[0].column == "smoker"
    assert report.verdict == "fail"


@pytest.mark.parametrize("formats", [("csv", "parquet"), ("xlsx", "jsonl"), ("json", "csv.gz")])
def test_the_figures_do_not_depend_on_format_or_column_order(tables, direct, saved, formats):
    model, expected = direct
    candidates, holdout = tables[0], tables[1][sorted(tables[1])].rename(columns=str.upper)
    report = audit(
        model,
        saved(lambda file: WRITERS[formats[0]](candidates, file)),
        saved(lambda file: WRITERS[formats[1]](holdout, file)),
    )
    assert (report.membership, report.attribute) == (expected.membership, expected.attribute)


def test_nearly_unique_incomes_are_guessed_in_bins_against_a_baseline(tables, direct):
    [result] = audit(direct[0], *tables, sensitive=["income"]).attribute
    assert "tenth" in result.model_dump_json()
    assert result.baseline_accuracy.value < 0.2


@pytest.mark.parametrize("drop_first", [False, True])
def test_one_hot_columns_are_one_attribute(tables, drop_first):
    wide = [pd.get_dummies(t, columns=["region"], drop_first=drop_first, dtype=int) for t in tables]
    group = [name for name in wide[0] if name.startswith("region_")]
    model, patterns = tree_for(wide[0], text=["job", "smoker"]), set()

    def predict(rows):
        patterns.update(map(tuple, rows[group].to_numpy()))
        return model.predict_proba(rows)

    options = {"features": list(model.feature_names_in_), "classes": list(model.classes_)}
    report = audit(predict, *wide, sensitive=[{"name": "region", "columns": group}], **options)
    assert patterns == set(map(tuple, wide[0][group].to_numpy()))
    assert report.attribute[0].baseline_accuracy.value < 0.45  # one column would give away another


@pytest.mark.parametrize("label", [None, "y"])
def test_without_labels_only_confidence_is_used(tables, direct, label):
    candidates, holdout = tables
    candidates = candidates if label else candidates.drop(columns="y")
    report = leakaudit.audit(direct[0], candidates, holdout.drop(columns="y"), label=label)
    assert "confidence" in {entry.adversary for entry in report.membership}
    assert "threshold" in {entry.adversary for entry in report.skipped}
    assert "understate" in warnings_of(report)["no_labels"]


def test_a_category_that_a_strict_model_never_saw_leaves_its_row_out(tables, direct):
    candidates, holdout = tables[0], tables[1].copy()
    holdout.loc[253, "region"] = "Mars"
    report = audit(direct[0], candidates, holdout)
    assert "0 candidates and 1 holdout" in warnings_of(report)["rows_left_out"]
    kept = report.records.query("set == 'holdout'")["row"]
    assert set(range(250)) - set(kept) == {3}
