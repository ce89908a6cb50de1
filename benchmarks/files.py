"""What the adversaries that read a model's file find.

python -m benchmarks.files [panel] [libraries] [cover] [stored] [attribute] [scale] [--smoke]
"""

import argparse
import resource
import time
from dataclasses import replace

import numpy as np
from catboost import CatBoostClassifier
from lightgbm import LGBMClassifier
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.ensemble import GradientBoostingClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from xgboost import XGBClassifier

import leakaudit
from benchmarks.common import markdown_table
from benchmarks.panel import BOOSTING, CASES, PANEL, UNSEEN

ADULT = CASES["adult-boosting"]
LIBRARIES = {
    "lightgbm": LGBMClassifier(verbose=-1, n_jobs=1),
    "xgboost": XGBClassifier(n_jobs=1),
    "catboost": CatBoostClassifier(verbose=0, thread_count=1, allow_writing_files=False),
    "xgboost-subsample-0.8": XGBClassifier(n_jobs=1, subsample=0.8),
    "classic-boosting": GradientBoostingClassifier(random_state=0),
}
KEEPERS = {"neighbours": KNeighborsClassifier(), "support-vectors": SVC()}


def audit(model, candidates, holdout, label, adversary, **options):
    start = time.process_time()
    report = leakaudit.audit(
        model, candidates, holdout, label, adversaries=[adversary], cores=1, **options
    )
    return report, time.process_time() - start


def figures(report, seconds):
    (result,) = report.membership
    rates = {found.fpr: found.tpr.value for found in result.tpr_at_fpr}
    return {
        "TPR at 1% FPR": rates.get(0.01, "too few rows"),
        "AUC": result.auc.value,
        "advantage": result.advantage.value,
        "CPU seconds": f"{seconds:.1f}",
    }


def strength(cases, adversary="equations"):
    for case in cases:
        yield {"case": case.name, **figures(*audit(*case.build(), case.label, adversary))}


def on_adult(recipes, size):
    return [replace(ADULT, name=f"adult-{n}", recipe=r, size=size) for n, r in recipes.items()]


def panel(size):
    return strength(replace(case, size=min(case.size, size)) for case in PANEL + UNSEEN)


def libraries(size):
    return strength(on_adult(LIBRARIES, size))


def stored(size):
    recipes = {name: make_pipeline(StandardScaler(), each) for name, each in KEEPERS.items()}
    return strength(on_adult(recipes, size), "stored_rows")


def cover(size):
    for name in ("adult-forest", "adult-boosting"):
        model, candidates, holdout = replace(CASES[name], size=size).build()
        for share in (0.9, 0.5, 0.2):
            rows = int(share * size)
            found = audit(model, candidates[:rows], holdout[:rows], ADULT.label, "equations")
            yield {"case": name, "training set known": f"{share:.0%}", **figures(*found)}


def attribute(size):
    for name in ("adult-forest", "adult-boosting"):
        built = replace(CASES[name], size=size).build()
        report, seconds = audit(
            *built, ADULT.label, "attribute_equations", sensitive=["marital_status"]
        )
        (result,) = report.attribute
        yield {
            "case": name,
            "marital status of members": result.member_accuracy.value,
            "of the holdout": result.holdout_accuracy.value,
            "of members, with no model": result.baseline_member_accuracy.value,
            "CPU seconds": f"{seconds:.1f}",
        }


def scale(size):
    for rows in (10 * size, 100 * size):
        features, labels = make_classification(
            2 * rows, n_informative=10, flip_y=0.2, random_state=0
        )
        model = clone(BOOSTING).fit(features[:rows], labels[:rows])
        table = np.column_stack([features, labels])
        found = audit(model, table[:rows], table[rows:], -1, "equations")
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
        yield {"rows a side": f"{rows:,}", **figures(*found), "peak GiB so far": f"{peak:.1f}"}


def main():
    parts = {part.__name__: part for part in (panel, libraries, cover, stored, attribute, scale)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help="default: all but scale")
    parser.add_argument("--smoke", action="store_true", help="600 rows a side, not 5,000")
    arguments = parser.parse_args()
    for name in arguments.parts or list(parts)[:-1]:
        rows = list(parts[name](600 if arguments.smoke else 5000))
        print(f"\n### {name}\n\n{markdown_table(rows)}", flush=True)


if __name__ == "__main__":
    main()
