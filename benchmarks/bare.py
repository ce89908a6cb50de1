"""The floor under an audit's time: only the reading, predicting and training that it must do.

    python benchmarks/bare.py MODEL CANDIDATES HOLDOUT LABEL QUERIES REFERENCES

It prints the seconds that this took once its libraries were imported.
"""

import sys
import time
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd

READERS = {
    ".csv": pd.read_csv,
    ".gz": pd.read_csv,
    ".parquet": pd.read_parquet,
    ".jsonl": lambda path: pd.read_json(path, lines=True),
    ".xlsx": lambda path: pd.read_excel(path, engine="calamine"),
    ".npz": lambda path: pd.DataFrame(dict(np.load(path))),
}


def _onnx(library, path):
    session = library.InferenceSession(path)
    return lambda rows: session.run(None, {"X": rows.to_numpy(np.float32)})


def _xgboost(library, path):
    return library.Booster(model_file=path).inplace_predict


LOADERS = {
    ".joblib": ("joblib", lambda library, path: library.load(path)),
    ".skops": ("skops.io", lambda io, path: io.load(path, io.get_untrusted_types(file=path))),
    ".onnx": ("onnxruntime", _onnx),
    ".ubj": ("xgboost", _xgboost),
    ".txt": ("lightgbm", lambda library, path: library.Booster(model_file=path).predict),
    ".cbm": ("catboost", lambda library, path: library.CatBoost().load_model(path).predict),
}


def main(model_path, candidates, holdout, label, queries, references):
    name, load = LOADERS[Path(model_path).suffix]
    library = import_module(name)
    if name in ("joblib", "skops.io"):
        import_module("sklearn.ensemble")
    start = time.perf_counter()
    model = load(library, model_path)
    predict = getattr(model, "predict_proba", model)
    tables = [READERS[Path(path).suffix](path) for path in (candidates, holdout)]
    rows = pd.concat(tables, ignore_index=True)
    labels = rows.pop(label)
    for asked in range(0, int(queries), len(rows)):
        predict(rows[: int(queries) - asked])
    for seed in range(int(references)):
        inside = np.random.default_rng(seed).random(len(rows)) < 0.5
        fresh = import_module("sklearn.base").clone(model)
        fresh.fit(rows[inside], labels[inside]).predict_proba(rows)
    print(time.perf_counter() - start)


if __name__ == "__main__":
    main(*sys.argv[1:])
