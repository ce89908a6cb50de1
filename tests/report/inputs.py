"""Small real inputs for each verdict, as the recipes and the pages expect them."""

import joblib
import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression
from sklearn.tree import DecisionTreeClassifier


def write_inputs(folder, verdict, features=("age", "hours", "smoker")):
    """Writes model.joblib, train.csv and holdout.csv. Only the failing model saw its candidates."""
    rows = {"fail": 200, "inconclusive": 150, "pass": 3000}[verdict]
    # By luck, about one clean draw in 200 is held back for `exposed_records`, as seed 0's is.
    rng = np.random.default_rng(1)
    values = np.column_stack([rng.normal(size=(3 * rows, 2)), rng.integers(2, size=3 * rows)])
    table = pd.DataFrame(values, columns=features)
    table["income"] = np.where(values[:, 0] + rng.normal(size=3 * rows) > 0, "high", "low")
    train, holdout, elsewhere = (table[part::3] for part in range(3))
    model, seen = (
        (DecisionTreeClassifier(random_state=0), train)
        if verdict == "fail"
        else (LogisticRegression(), elsewhere)
    )
    joblib.dump(model.fit(seen[list(features)], seen["income"]), folder / "model.joblib")
    train.to_csv(folder / "train.csv", index=False)
    holdout.to_csv(folder / "holdout.csv", index=False)
    return folder
