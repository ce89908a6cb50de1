"""Small tables and models for the tests of model objects and files."""

import pickle
import textwrap
from contextlib import closing

import numpy as np
import pandas as pd
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from leakaudit.models.files import open_file

NUMBERS, TEXTS = ["age", "hours"], ["job", "region"]


def people(count=300, classes=("no", "yes"), seed=0):
    """Rows with two numeric and two text columns, and noisy labels that depend on all four."""
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(
        {
            "age": rng.normal(40, 10, count).round(2),
            "job": rng.choice(["nurse", "clerk", "pilot"], count),
            "hours": rng.normal(35, 5, count).round(2),
            "region": rng.choice(["west", "east", "north", "south"], count),
        }
    )
    merit = (rows.age - 40) / 10 + (rows.hours - 35) / 9 + rng.normal(size=count)
    merit += (rows.job == "pilot") * 1.0 - (rows.region == "east") * 1.0
    return rows, np.array(classes)[pd.qcut(merit, len(classes), labels=False)]


def encoded(estimator, **encoder):
    columns = make_column_transformer(
        (StandardScaler(), NUMBERS), (OneHotEncoder(sparse_output=False, **encoder), TEXTS)
    )
    return make_pipeline(columns, estimator)


def with_categories(rows):
    """As a training job might hold them: categoricals, in an order that is not the sorted one."""
    orders = {name: sorted(set(rows[name]), reverse=True) for name in TEXTS}
    return rows.astype({name: pd.CategoricalDtype(order) for name, order in orders.items()})


def codes(labels):
    return np.unique(labels, return_inverse=True)[1]


def halves(count):
    return np.arange(count) % 2 == 0


def opened(path, *arguments, **options):
    return closing(open_file(path, *arguments, **options))


def notices(model):
    return {notice.code: notice.message for notice in model.description.warnings}


def program(path, source):
    """Write a pickle that runs `source` as it loads, and yields the `model` that it defines."""

    class Program:
        def __reduce__(self):
            code = textwrap.dedent(source)
            return eval, (f"(lambda names: exec({code!r}, names) or names['model'])({{}})",)

    path.write_bytes(pickle.dumps(Program()))
    return path
