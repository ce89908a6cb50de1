"""How often the judge's intervals cover the truth, and how often each verdict is given.

    python -m benchmarks.calibration [--trials 1000] [--audits 200]

Scores are Gaussian with a known shift, so every true figure has a closed form. Verdicts come from
whole audits: of saved predictions with a known advantage, and of real models that saw neither set.
"""

import argparse
from collections import Counter

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy import special  # its functions cannot be pickled for workers by a bare name

import leakaudit
from benchmarks.common import markdown_table, pipeline_for, public_table
from leakaudit.core.judge import Truth, judge_scores
from leakaudit.core.results import Scores


def shift_for(advantage):
    """The gap between two unit Gaussians at which the best cut has this advantage."""
    return 2 * special.ndtri((1 + advantage) / 2)


def coverage(rows, advantage, trials):
    rng = np.random.default_rng([rows, round(100 * advantage)])
    shift = shift_for(advantage)
    auc, tpr = special.ndtr([shift / np.sqrt(2), special.ndtri(0.01) + shift])
    truths = advantage, advantage, auc, tpr
    covered = np.zeros(4)
    for _ in range(trials):
        members = rng.permutation(2 * rows) < rows
        values = rng.normal(size=2 * rows) + shift * members
        fitted = judge_scores(Scores(values), Truth.of(members), fprs=[0.01])
        fixed = judge_scores(Scores(values, values > shift / 2), Truth.of(members), fprs=[])
        figures = fixed.advantage, fitted.advantage, fitted.auc, fitted.detections[0.01].tpr
        covered += [
            figure.estimate.low <= truth <= figure.estimate.high
            for figure, truth in zip(figures, truths, strict=True)
        ]
    names = "advantage, own rule", "advantage, fitted cut", "AUC", "TPR at 1%"
    return dict(zip(names, (covered / trials).tolist(), strict=True))


def simulated_verdict(advantage, seed, rows=2000):
    rng = np.random.default_rng([seed, round(100 * advantage)])

    def table(shift):
        labels = rng.integers(2, size=rows)
        margins = 1 + shift + rng.normal(size=rows)
        chances = special.expit(np.where(labels == 1, margins, -margins))
        return pd.DataFrame({"x": rng.normal(size=rows), "y": labels, "p": chances})

    candidates, holdout = table(shift_for(advantage)), table(0)
    report = leakaudit.audit(None, candidates, holdout, "y", predictions=["p"], seed=seed, cores=1)
    return report.verdict


def innocent_cases():
    from sklearn.ensemble import HistGradientBoostingRegressor, RandomForestClassifier
    from sklearn.linear_model import LogisticRegression, Ridge

    return [
        ("adult", "income", "sex", RandomForestClassifier(20)),
        ("bank_marketing", "y", "marital", LogisticRegression(max_iter=300)),
        ("california_housing", "median_house_value", "ocean_proximity", Ridge()),
        (
            "california_housing",
            "median_house_value",
            "ocean_proximity",
            HistGradientBoostingRegressor(max_iter=30),
        ),
    ]


def innocent_verdict(seed, rows=2000):
    """Every default adversary, against a model that was trained on a third set."""
    cases = innocent_cases()
    name, label, sensitive, estimator = cases[seed % len(cases)]
    table = public_table(name).sample(3 * rows, random_state=seed)
    model = pipeline_for(table[:rows], label, estimator.set_params(random_state=seed))
    candidates, holdout = table[rows : 2 * rows], table[2 * rows :]
    report = leakaudit.audit(
        model, candidates, holdout, label, sensitive=[sensitive], seed=seed, cores=1
    )
    return report.verdict, [obstacle.code for obstacle in report.obstacles]


def shares(verdicts):
    counts = Counter(verdicts)
    return {name: counts[name] / len(verdicts) for name in ("pass", "inconclusive", "fail")}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--audits", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=-1)
    arguments = parser.parse_args()
    spread = Parallel(arguments.jobs)
    if trials := arguments.trials:
        rows = [
            {"rows a side": size, "true advantage": leak, **coverage(size, leak, trials)}
            for size in (100, 500, 5000)
            for leak in (0.0, 0.3)
        ]
        print(markdown_table(rows), end="\n\n", flush=True)
        rows = [
            {"true advantage": leak}
            | shares(spread(delayed(simulated_verdict)(leak, seed) for seed in range(trials)))
            for leak in (0.0, 0.1, 0.2)
        ]
        print(markdown_table(rows), end="\n\n", flush=True)
    if arguments.audits:
        results = spread(delayed(innocent_verdict)(seed) for seed in range(arguments.audits))
        print(markdown_table([{"audits": len(results)} | shares([each for each, _ in results])]))
        print("\nObstacles:", dict(Counter(code for _, codes in results for code in codes)))


if __name__ == "__main__":
    main()
