"""A small table with one target of each kind, of which every other row is trained on."""

import numpy as np
import pandas as pd
import xgboost
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn.ensemble import HistGradientBoostingClassifier, HistGradientBoostingRegressor

_rng = np.random.default_rng(0)
ROWS = np.column_stack([_rng.normal(size=(800, 4)), _rng.integers(0, 7, 800)])
CATEGORICAL = pd.DataFrame(ROWS, columns=list("abcde")).astype({"e": int}).astype({"e": "category"})
_signal = ROWS[:, 0] + ROWS[:, 1] * ROWS[:, 2] + ROWS[:, 4] % 2 + _rng.normal(size=800)
BINARY, THREE = (_signal > 1.3).astype(int), np.digitize(_signal, [0, 1.5])
NUMBERS, POSITIVE = _signal, np.exp(_signal / 3)
MEMBERS = np.arange(800) % 2 == 0
WEIGHTS = _rng.uniform(0.5, 2, 400)


def fit(recipe, labels, rows=ROWS, **options):
    return recipe.fit(rows[MEMBERS], labels[MEMBERS], **options)


def hist(regress=False, **options):
    kind = HistGradientBoostingRegressor if regress else HistGradientBoostingClassifier
    return kind(max_iter=10, min_samples_leaf=10, random_state=0, **options)


def lgbm(regress=False, **options):
    kind = LGBMRegressor if regress else LGBMClassifier
    return kind(n_estimators=10, min_child_samples=10, verbose=-1, n_jobs=1, **options)


def xgb(regress=False, **options):
    kind = xgboost.XGBRegressor if regress else xgboost.XGBClassifier
    return kind(**{"n_estimators": 10, "n_jobs": 1, **options})


def cat(regress=False, **options):
    kind = CatBoostRegressor if regress else CatBoostClassifier
    return kind(iterations=10, verbose=0, thread_count=1, allow_writing_files=False, **options)


def reloaded(model):
    """An XGBoost model as its native file gives it back, without its settings."""
    booster = xgboost.Booster()
    booster.load_model(model.get_booster().save_raw("json"))
    return booster
