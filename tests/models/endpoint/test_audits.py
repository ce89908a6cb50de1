"""Endpoints through a whole audit."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

import leakaudit
from leakaudit.core.errors import AuditError
from leakaudit.models.endpoint import Endpoint
from tests.models.endpoint.mock_server import Reply


@pytest.fixture(scope="module")
def trained():
    """A forest that reads the columns z, a, m by position, with its two tables."""
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(400, 3)) * [1, 10, 100], columns=["z", "a", "m"])
    table["y"] = (table["z"] + rng.normal(size=400) > 0).astype(int)
    table.loc[5, "a"] = np.nan
    forest = RandomForestClassifier(10, random_state=0)
    return forest.fit(table.to_numpy()[:200, :3], table["y"][:200]), table[:200], table[200:]


def audit(model, trained, **options):
    _, candidates, holdout = trained
    options = {"adversaries": ["bounded_loss", "threshold"], "references": 0} | options
    return leakaudit.audit(model, candidates, holdout[["y", "m", "a", "z"]], label="y", **options)


def by_position(predict):
    return lambda call: {"predictions": predict(call.rows.to_numpy(float)).tolist()}


def test_server_that_reads_by_position_gives_the_models_figures(serve, trained):
    forest = trained[0]
    server = serve(by_position(forest.predict_proba))
    report = audit(server.url, trained)
    assert report.membership == audit(forest, trained, release="scores").membership
    assert len(report.records) == 400
    asked = pd.concat(call.rows for call in server.calls)
    assert (list(asked), len(asked)) == (["z", "a", "m"], 400)
    # In pool order, so that a server which drifts cannot seem to tell the tables apart.
    assert 0.4 < asked["z"][:200].isin(trained[1]["z"]).mean() < 0.6


@pytest.mark.parametrize("kind", [int, float, str])
def test_labels_are_not_read_as_confidences(serve, trained, kind):
    forest, candidates, holdout = trained
    server = serve(by_position(lambda rows: forest.predict(rows).astype(kind)))
    report = audit(server.url, trained, adversaries=None)
    assert {entry.access for entry in report.membership} == {"labels"}
    [bounded] = [entry for entry in report.membership if entry.adversary == "bounded_loss"]
    assert not bounded.tpr_at_fpr  # its one threshold flags far more than 10% of the holdout
    inside, outside = (forest.score(t.to_numpy()[:, :3], t["y"]) for t in (candidates, holdout))
    assert bounded.advantage.value == pytest.approx(inside - outside)


def test_a_server_that_stops_answering_leaves_no_verdict(serve, trained):
    answer = by_position(trained[0].predict_proba)
    refusal = Reply(status=429, headers={"Retry-After": "0"})
    server = serve(lambda call: answer(call) if call.number < 3 else refusal)
    with pytest.raises(AuditError, match="429"):
        audit(Endpoint(url=server.url, batch_size=100), trained)


def test_budget_covers_the_whole_audit(serve, trained):
    server = serve(by_position(trained[0].predict_proba))
    with pytest.raises(AuditError, match="max_queries"):
        audit(Endpoint(url=server.url, max_queries=500), trained, sensitive=["z"], adversaries=None)
    assert sum(len(call.rows) for call in server.calls) <= 500
