"""The default audit of a model's file at ten times the rows, through the command line.

python -m benchmarks.scale [--rows 50000]
"""

import argparse
import json
import tempfile
from pathlib import Path

import joblib
import pandas as pd
from sklearn.datasets import make_classification
from sklearn.ensemble import HistGradientBoostingClassifier

from benchmarks.common import markdown_table
from benchmarks.speed import through_command_line
from benchmarks.speed_cells import LABEL, Cell, written


def measure(folder, rows):
    features, labels = make_classification(
        2 * rows, 14, n_informative=8, flip_y=0.2, random_state=0
    )
    table = pd.DataFrame(features).add_prefix("x")
    model = HistGradientBoostingClassifier(random_state=0).fit(table[:rows], labels[:rows])
    joblib.dump(model, folder / "model.joblib")
    table[LABEL] = labels
    tables = written(folder, rows, (table[:rows], table[rows:]), "parquet")
    out = folder / "report.json"
    _, seconds, peak = through_command_line(
        Cell("", folder / "model.joblib", tables, {}), "--out", out
    )
    report = json.loads(out.read_text())
    return {
        "rows a side": f"{rows:,}",
        "seconds": round(seconds),
        "peak GiB": f"{peak:.1f}",
        "adversaries": len(report["membership"]),
        "verdict": report["verdict"],
        "obstacles": ", ".join(obstacle["code"] for obstacle in report["obstacles"]) or "none",
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, default=50_000)
    rows = parser.parse_args().rows
    with tempfile.TemporaryDirectory() as name:
        print(markdown_table([measure(Path(name), size) for size in (rows, 10 * rows)]))
