"""Auditing an endpoint, against a bare httpx loop that asks it as many queries in batches.

python -m benchmarks.endpoint [--rows 20000] [--trees 100]
"""

import argparse
import multiprocessing
import socket
from contextlib import closing, contextmanager

import httpx
import numpy as np
import pandas as pd
import uvicorn
from fastapi import FastAPI
from fastapi.responses import JSONResponse
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import leakaudit
from benchmarks.common import markdown_table, public_table, timed
from leakaudit.models.endpoint import Endpoint, open_endpoint

BATCH_ROWS = 5000
PAPER = ["bounded_loss", "threshold", "threshold_train_only"]
AUDITS = {
    "Audit: the paper's membership adversaries": {"adversaries": PAPER},
    "Audit: those and `general`": {
        "adversaries": [*PAPER, "general"],
        "sensitive": ["marital_status"],
    },
    "Audit: every default adversary": {"sensitive": ["marital_status"]},
}


def serve(model, listener, queries):
    app = FastAPI()

    @app.post("/invocations")
    async def invocations(body: dict):
        rows = pd.DataFrame(**body["dataframe_split"])
        queries.value += len(rows)
        return JSONResponse({"predictions": model.predict_proba(rows).tolist()})

    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


@contextmanager
def serving(model):
    """The URL of a server in another process, and its count of the rows asked."""
    processes = multiprocessing.get_context("spawn")
    queries = processes.Value("q")
    with socket.create_server(("127.0.0.1", 0)) as listener:
        server = processes.Process(target=serve, args=(model, listener, queries))
        server.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}/invocations", queries
        finally:
            server.kill()


def bare_loop(url, rows):
    answers = []
    with httpx.Client(timeout=300, trust_env=False) as client:
        for start in range(0, len(rows), BATCH_ROWS):
            batch = rows[start : start + BATCH_ROWS]
            split = {"columns": list(batch), "data": batch.to_numpy().tolist()}
            answers += client.post(url, json={"dataframe_split": split}).json()["predictions"]
    return np.array(answers)


def predict(url, rows):
    with closing(open_endpoint(Endpoint(url=url), allow=["127.0.0.1"])) as model:
        return model.predict(rows)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=20_000, help="in each table")
    parser.add_argument("--trees", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    table = public_table("adult").sample(2 * options.rows, random_state=0)
    candidates, holdout = table[: options.rows], table[options.rows :]
    rows = table.drop(columns="income")
    encoder = OneHotEncoder(handle_unknown="ignore", sparse_output=False)
    forest = make_pipeline(
        make_column_transformer(
            (encoder, list(rows.select_dtypes("str"))), remainder="passthrough"
        ),
        RandomForestClassifier(options.trees, random_state=0),
    ).fit(rows[: options.rows], candidates["income"])

    with serving(forest) as (url, queries):
        assert np.array_equal(bare_loop(url, rows[:1000]), predict(url, rows[:1000]))

        def compare(name, work):
            own, bare = [], []
            for _ in range(options.repeats):
                queries.value = 0
                own.append(timed(work)[1])
                asked = rows.iloc[np.arange(queries.value) % len(rows)]
                bare.append(timed(lambda asked=asked: bare_loop(url, asked))[1])
            return {
                "Work": name,
                "Queries": f"{len(asked):,}",
                "Bare loop (s)": min(bare),
                "leakaudit (s)": min(own),
                "Ratio": min(own) / min(bare),
            }

        def audit(settings):
            return lambda: leakaudit.audit(url, candidates, holdout, label="income", **settings)

        results = [compare("Predicting both tables", lambda: predict(url, rows))]
        results += [compare(name, audit(settings)) for name, settings in AUDITS.items()]
    print(f"A forest of {options.trees} trees on Adult, {options.rows:,} rows a side.\n")
    print(markdown_table(results))


if __name__ == "__main__":
    main()
