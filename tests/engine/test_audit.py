import json
import threading

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import Ridge
from sklearn.tree import DecisionTreeRegressor
from threadpoolctl import threadpool_info, threadpool_limits

import leakaudit
from leakaudit.core.errors import AuditError, Cancelled
from leakaudit.core.limits import Limits
from leakaudit.engine.audit import Audit
from leakaudit.engine.request import Options
from leakaudit.engine.runtime import Runtime
from tests.engine.cases import by_name, codes, fitted, people, quick_audit, true_model

CANDIDATES, HOLDOUT = people(400, 1), people(300, 2)
FOREST = fitted(RandomForestClassifier(11, random_state=0), CANDIDATES)


class Counting:
    def __init__(self):
        self.rows = 0

    def __call__(self, rows):
        self.rows += len(rows)
        return true_model(rows)


class Shelf(dict):
    load, save = dict.get, dict.__setitem__


def figures(report):
    return report.model_dump(include={"verdict", "membership", "attribute", "slices", "shift"})


def test_row_order_column_order_and_cores_change_nothing():
    def audit(candidates, holdout, cores):
        return leakaudit.audit(FOREST, candidates, holdout, "y", sensitive=["smoker"], cores=cores)

    first = audit(CANDIDATES, HOLDOUT, 1)
    second = audit(CANDIDATES[::-1], HOLDOUT.sample(frac=1, random_state=0).iloc[:, ::-1], 3)

    assert figures(first) == figures(second)
    assert first.provenance.seed == 0
    assert {"leakaudit", "scikit-learn"} <= set(first.provenance.versions)


def test_a_local_audit_takes_its_limits_from_the_environment(monkeypatch):
    monkeypatch.setenv("LEAKAUDIT_MAX_CLASSES", "1")

    with pytest.raises(leakaudit.AuditError, match="max_classes of 1"):
        quick_audit(FOREST, CANDIDATES, HOLDOUT)


def test_records_follow_each_files_rows():
    records = quick_audit(FOREST, CANDIDATES, HOLDOUT).records
    right = FOREST.predict(HOLDOUT.drop(columns="y")) == HOLDOUT.y

    assert records.set.tolist() == ["candidates"] * 400 + ["holdout"] * 300
    assert records.row.tolist() == [*range(400), *range(300)]
    assert records.bounded_loss[400:].tolist() == right.tolist()


def test_each_prediction_is_asked_for_once_and_the_dry_run_says_how_many():
    model = Counting()
    options = Options(label="y", sensitive=["smoker"], references=2)
    with Audit(model, CANDIDATES, HOLDOUT, options, Runtime()) as audit:
        preview = audit.preview()
        assert model.rows == 0
        report = audit.finish().report

    assert model.rows == preview.queries == report.provenance.queries == 2 * 700


def test_another_process_picks_up_from_checkpoints():
    model, runtime, options = Counting(), Runtime(checkpoints=Shelf()), Options(label="y")
    with Audit(model, CANDIDATES, HOLDOUT, options, runtime) as first:
        first.train_reference(3)
    with Audit(model, CANDIDATES, HOLDOUT, options, runtime) as second:
        resumed = second.finish().report

    assert model.rows == 700
    assert figures(resumed) == figures(leakaudit.audit(model, CANDIDATES, HOLDOUT, "y"))


@pytest.mark.parametrize("cause", ["cancelled", "audit_too_slow"])
def test_a_step_ends_even_while_the_model_hangs(cause):
    release = threading.Event()
    runtime = Runtime(limits=Limits(max_audit_seconds=300 if cause == "cancelled" else 0.5))

    def hanging(rows):
        if cause == "cancelled":
            runtime.stop.set()
        release.wait()

    with (
        Audit(hanging, CANDIDATES, HOLDOUT, Options(label="y"), runtime) as audit,
        pytest.raises(AuditError) as raised,
    ):
        audit.finish()
    release.set()

    assert raised.value.code == cause
    assert isinstance(raised.value, Cancelled) == (cause == "cancelled")


def test_saved_predictions_give_the_models_figures_and_say_what_did_not_run():
    def saved(table):
        chances = FOREST.predict_proba(table.drop(columns="y"))
        return table.assign(p_1=chances[:, 1], p_0=chances[:, 0])

    options = {"predictions": ["p_1", "p_0"], "sensitive": ["smoker"]}
    report = leakaudit.audit(None, saved(CANDIDATES), saved(HOLDOUT), "y", **options)
    direct = by_name(quick_audit(FOREST, CANDIDATES, HOLDOUT).membership)

    assert {name: by_name(report.membership)[name] for name in direct} == direct
    assert "saved answers" in by_name(report.skipped)["lira"].reason
    assert "saved answers" in by_name(report.skipped)["general"].reason


def test_a_label_and_its_predictions_are_enough():
    candidates, holdout = (
        pd.DataFrame({"y": table.y, "p": true_model(table)})
        for table in (people(3000, 1), people(3000, 2))
    )

    assert leakaudit.audit(None, candidates, holdout, "y", predictions=["p"]).verdict == "pass"


def test_with_no_label_only_confidence_is_used():
    report = leakaudit.audit(FOREST, CANDIDATES.drop(columns="y"), HOLDOUT.drop(columns="y"))

    assert by_name(report.membership)["confidence"].auc.value > 0.5
    assert "label" in by_name(report.skipped)["threshold"].reason


def test_a_labels_release_is_audited_without_scores():
    report = leakaudit.audit(FOREST, CANDIDATES, HOLDOUT, "y", release="labels")

    assert {result.access for result in report.membership} == {"labels"}
    assert {"boundary", "lira"} <= set(by_name(report.membership))
    assert by_name(report.membership)["bounded_loss"].tpr_at_fpr == []


def test_a_numeric_target_is_not_read_as_classes():
    def table(seed):
        rows = people(500, seed)
        return rows.assign(y=(300 * (rows.a + rows.y + rows.c.to_numpy()[::-1])).round())

    candidates, holdout = table(1), table(2)
    tree, ridge = (
        quick_audit(fitted(estimator, candidates).predict, candidates, holdout)
        for estimator in (DecisionTreeRegressor(), Ridge())
    )

    assert (tree.plan.task, tree.verdict) == ("regression", "fail")
    assert ridge.verdict != "fail"


def test_sensitive_columns_of_every_kind():
    def table(seed):
        rows = people(400, seed)
        region = pd.get_dummies(np.arange(400) % 3, prefix="region", drop_first=True, dtype=int)
        return pd.concat([rows, region], axis=1).assign(faith=np.where(rows.c > 0, "p", "q"))

    model = fitted(RandomForestClassifier(10, random_state=0), table(1).drop(columns="faith"))
    sensitive = ["A ", "faith", {"name": "region", "columns": ["region_1", "region_2"]}]
    report = quick_audit(model, table(1), table(2), sensitive=sensitive, adversaries=["general"])
    number, group = report.attribute

    assert (number.values, group.values) == (10, 3)
    assert "tenth" in number.correct_guess
    assert group.baseline_accuracy.value < 0.45
    assert (report.skipped[0].column, "not an input" in report.skipped[0].reason) == ("faith", True)


def test_a_one_hot_group_is_varied_even_if_the_model_drops_its_reference_level():
    def table(seed):
        region = pd.get_dummies(np.arange(400) % 3, prefix="region", dtype=int)
        return pd.concat([people(400, seed), region], axis=1)

    model = fitted(RandomForestClassifier(5, random_state=0), table(1).drop(columns="region_0"))
    group = {"name": "region", "columns": ["region_0", "region_1", "region_2"]}
    report = quick_audit(model, table(1), table(2), sensitive=[group], adversaries=["general"])

    assert report.attribute[0].values == 3


def test_ids_and_other_outputs_beside_saved_predictions_are_not_taken_for_a_shift():
    def saved(table, first_id):
        chances = FOREST.predict_proba(table.drop(columns="y"))
        outputs = {"p_0": chances[:, 0], "p_1": chances[:, 1], "y_pred": chances.argmax(axis=1)}
        return table.assign(id=first_id + np.arange(len(table)), **outputs)

    report = quick_audit(None, saved(CANDIDATES, 0), saved(HOLDOUT, 400), predictions=["p_1"])

    assert report.plan.ignored_columns == ["id", "p_0", "y_pred"]
    assert (report.verdict, report.shift.declared) == ("fail", False)


def test_overlapping_audits_give_the_callers_threads_back():
    def threads():
        return {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"}

    with threadpool_limits(2, "blas"):
        first, second = (Audit(FOREST, CANDIDATES, HOLDOUT, Options(), Runtime()) for _ in range(2))
        first.close()
        assert threads() == {1}
        second.close()
        assert threads() == {2}


def test_tables_too_large_for_the_memory_limit_are_refused_by_its_name():
    runtime = Runtime(limits=Limits(max_memory_bytes=50_000))

    with (
        Audit(FOREST, CANDIDATES, HOLDOUT, Options(label="y"), runtime) as audit,
        pytest.raises(AuditError, match="max_memory_bytes"),
    ):
        audit.plan()


def test_headlines_repeat_the_results_that_they_name():
    report = leakaudit.audit(FOREST, CANDIDATES, HOLDOUT, "y")
    results = by_name(report.membership)

    assert [headline.access for headline in report.headlines] == ["labels", "scores", "file"]
    for headline in report.headlines[1:]:
        assert headline.advantage == results[headline.advantage_adversary].advantage
        assert headline.detection in results[headline.detection_adversary].tpr_at_fpr
    json.loads(report.model_dump_json(), parse_constant=pytest.fail)


def test_collusion_keys_stay_out_of_the_report():
    report = quick_audit(FOREST, CANDIDATES, HOLDOUT, collusion={"keys": ["hunter2"]})

    assert "hunter2" not in report.model_dump_json()


@pytest.mark.parametrize(
    ("change", "code", "advice"),
    [
        ({"label": "outcome"}, "missing_column", "outcome"),
        ({"sensitive": ["y"]}, "label_reused", "sensitive"),
        ({"adversaries": ["treshold"]}, "unknown_adversary", "threshold"),
        ({"adversaries": ["robust"]}, "missing_option", "robustness"),
        ({"polcy": {}}, "invalid_request", "polcy"),
        ({"holdout": HOLDOUT[:3]}, "too_few_rows", "holdout"),
        ({"candidates": "absent.csv"}, "unreadable_file", "absent.csv"),
        ({"model": None}, "one_model", "predictions"),
    ],
)
def test_bad_input_names_its_cause(change, code, advice):
    arguments = {"model": FOREST, "candidates": CANDIDATES, "holdout": HOLDOUT, "label": "y"}

    with pytest.raises(leakaudit.AuditError, match=advice) as raised:
        leakaudit.audit(**arguments | change)
    assert raised.value.code == code


def test_arrays_work_and_the_report_shows_in_a_notebook(tmp_path):
    candidates, holdout = CANDIDATES.to_numpy(), HOLDOUT.to_numpy()
    model = RandomForestClassifier(11, random_state=0).fit(candidates[:, :-1], candidates[:, -1])

    report = leakaudit.audit(model, candidates, holdout, label=-1, adversaries=["bounded_loss"])
    report.save(tmp_path / "report.json")

    expected = by_name(quick_audit(FOREST, CANDIDATES, HOLDOUT).membership)["bounded_loss"]
    assert report.membership[0].advantage == expected.advantage
    assert json.loads((tmp_path / "report.json").read_text())["verdict"] == report.verdict
    assert report._repr_html_().startswith("<iframe sandbox")
    assert "labels_only" not in codes(report.warnings)
