"""The inputs of the speed table. Each cell differs from the first in one way."""

from dataclasses import dataclass, field
from pathlib import Path

import joblib
import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestClassifier
from sklearn.neighbors import KNeighborsClassifier

from benchmarks.common import pipeline_for, public_table
from leakaudit.core.pool import encode
from leakaudit.core.registry import ADVERSARIES

LABEL = "income"
TRAINING_ROWS = 5000
BASIC = ["threshold", "bounded_loss"]
PAPER = [*BASIC, "threshold_train_only"]
OPTIONS = {
    "sensitive": {"sensitive": ["marital_status"]},
    "robustness": {"robustness": {"radius": 0.05, "units": "standardized"}},
    "collusion": {"collusion": {"keys": ["one", "two", "three"]}},
}
WRITERS = {
    "csv": lambda table, path: table.to_csv(path, index=False),
    "csv.gz": lambda table, path: table.to_csv(path, index=False),
    "parquet": lambda table, path: table.to_parquet(path),
    "jsonl": lambda table, path: table.to_json(path, orient="records", lines=True),
    "xlsx": lambda table, path: table.to_excel(path, index=False),
    "npz": lambda table, path: np.savez(path, **{c: np.array(table[c].tolist()) for c in table}),
}


@dataclass(frozen=True)
class Cell:
    name: str
    model: Path
    tables: list[Path]
    options: dict = field(default_factory=lambda: {"adversaries": BASIC})


def adult(rows, seed):
    """Adult, resampled to any size with a fresh `fnlwgt`, so that rows stay distinct."""
    rng = np.random.default_rng(seed)
    table = public_table("adult").sample(rows, replace=True, random_state=rng)
    return table.assign(
        fnlwgt=rng.permutation(table.fnlwgt.to_numpy()) + rng.integers(999, size=rows)
    )


def written(folder, name, tables, kind="csv"):
    paths = [folder / f"{name}-{side}.{kind}" for side in ("candidates", "holdout")]
    for table, path in zip(tables, paths, strict=True):
        WRITERS[kind](table, path)
    return paths


def saved(folder, name, table, estimator=None):
    estimator = RandomForestClassifier(random_state=0) if estimator is None else estimator
    path = folder / f"{name}.joblib"
    joblib.dump(pipeline_for(table[:TRAINING_ROWS], LABEL, estimator), path)
    return path


def sizes(folder, largest):
    for rows in (1000, 100_000, 1_000_000):
        if rows <= largest:
            tables = adult(rows, 0), adult(rows, 1)
            model, paths = saved(folder, rows, tables[0]), written(folder, rows, tables)
            yield Cell(f"{rows:,} rows a side", model, paths)
    digits = public_table("mnist5k").rename(columns={"digit": LABEL}).sample(frac=1, random_state=0)
    tables = digits[:2500], digits[2500:]
    yield Cell("784 columns", saved(folder, "wide", tables[0]), written(folder, "wide", tables))


def table_formats(folder, rows):
    tables = adult(rows, 0), adult(rows, 1)
    model = saved(folder, "tables", tables[0])
    for kind in WRITERS:
        yield Cell(kind, model, written(folder, "tables", tables, kind))


def model_formats(folder, rows):
    import catboost
    import lightgbm
    import skl2onnx
    import skops.io
    import xgboost

    both = adult(2 * rows, 0)
    numbers = both.drop(columns=LABEL).reset_index(drop=True)
    numbers = pd.DataFrame(encode(numbers), columns=numbers.columns)
    labels = (both[LABEL] == ">50K").to_numpy(int)
    table = numbers.assign(**{LABEL: labels})
    paths = written(folder, "numbers", (table[:rows], table[rows:]))
    data = numbers[:TRAINING_ROWS], labels[:TRAINING_ROWS]
    forest = RandomForestClassifier(random_state=0).fit(*data)
    quiet_catboost = catboost.CatBoostClassifier(200, verbose=0, allow_writing_files=False)

    def to_onnx(path):
        graph = skl2onnx.to_onnx(forest, data[0][:1].to_numpy(), options={"zipmap": False})
        Path(path).write_bytes(graph.SerializeToString())

    savers = {
        "forest.joblib": lambda path: joblib.dump(forest, path),
        "forest.skops": lambda path: skops.io.dump(forest, path),
        "forest.onnx": to_onnx,
        "xgboost.ubj": xgboost.XGBClassifier().fit(*data).get_booster().save_model,
        "lightgbm.txt": lightgbm.LGBMClassifier(verbose=-1).fit(*data).booster_.save_model,
        "catboost.cbm": quiet_catboost.fit(*data).save_model,
    }
    for name, save in savers.items():
        save(str(folder / name))
        yield Cell(name, folder / name, paths)


def adversaries(folder, rows):
    tables = adult(rows, 0), adult(rows, 1)
    forest, paths = saved(folder, "pipeline", tables[0]), written(folder, "pipeline", tables)
    neighbours = saved(folder, "neighbours", tables[0], KNeighborsClassifier())
    yield Cell("the paper's three", forest, paths, {"adversaries": PAPER})
    with_attribute = {"adversaries": [*PAPER, "general"], **OPTIONS["sensitive"]}
    yield Cell("those and general", forest, paths, with_attribute)
    for adversary in ADVERSARIES:
        options = {"adversaries": [adversary.name, *(BASIC if "scores" in adversary.needs else ())]}
        for need in adversary.needs:
            options |= OPTIONS.get(need, {})
        model = neighbours if adversary.name == "stored_rows" else forest
        yield Cell(adversary.name, model, paths, options)
    for release in ("labels", "scores", "file"):
        yield Cell(f"default, {release}", forest, paths, {"release": release})
