"""The kinds of model that can stand in for a recipe that is unknown."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from leakaudit.core.arrays import Array, Floats

MAX_FOREST_CELLS = 10_000_000
"""Forests grow a few trees at a time, so that a large one is never in memory whole."""
BOOSTING_HISTOGRAMS = 400
"""Boosting costs columns times classes, so on a wide table it gets the most useful columns."""
NETWORK_PASSES = 30
NETWORK_EXAMPLES = 3_000_000


@dataclass(frozen=True)
class Lesson:
    rows: Floats
    labels: Array
    regression: bool
    seed: int
    proceed: Callable[[], None]

    def estimator(self, module: Any, kind: str, **settings: Any) -> Any:
        suffix = "Regressor" if self.regression else "Classifier"
        return getattr(module, kind + suffix)(**settings)


@dataclass(frozen=True)
class Family:
    name: str
    fit: Callable[[Lesson], Iterator[Any]]
    """Fitted estimators, whose answers are averaged."""
    relatives: tuple["Family", ...] = ()
    """Worth a trial only if this one does well."""
    wants_indicators: bool = False
    """It cannot make sense of text as codes."""
    max_rows: float = np.inf
    """The most that it can be fitted on and asked about in reasonable time."""
    max_classes: float = np.inf


def _forest(lesson: Lesson, kind: str, trees: int, **settings: Any) -> Iterator[Any]:
    from sklearn import ensemble

    cells = len(lesson.rows) * (1 if lesson.regression else int(lesson.labels.max()) + 1)
    at_once = int(np.clip(MAX_FOREST_CELLS // cells, 1, trees))
    if lesson.regression and lesson.rows.shape[1] > 32:
        settings["max_features"] = 32
    for part in range(trees // at_once):
        lesson.proceed()
        forest = lesson.estimator(
            ensemble, kind, n_estimators=at_once, random_state=lesson.seed + part, **settings
        )
        yield forest.fit(lesson.rows, lesson.labels)


def _boosting(lesson: Lesson, **settings: Any) -> Iterator[Any]:
    from sklearn import ensemble
    from sklearn.feature_selection import SelectFromModel
    from sklearn.pipeline import make_pipeline

    booster = lesson.estimator(
        ensemble, "HistGradientBoosting", early_stopping=False, random_state=lesson.seed, **settings
    )
    classes = 1 if lesson.regression else len(np.unique(lesson.labels))
    columns = max(BOOSTING_HISTOGRAMS // classes, 20)
    if lesson.rows.shape[1] > columns:
        scout = lesson.estimator(
            ensemble,
            "ExtraTrees",
            n_estimators=20,
            max_depth=10,
            max_features="sqrt",
            random_state=lesson.seed,
        )
        booster = make_pipeline(SelectFromModel(scout, threshold=0, max_features=columns), booster)
    yield booster.fit(lesson.rows, lesson.labels)


def _linear(lesson: Lesson) -> Iterator[Any]:
    from sklearn.linear_model import LogisticRegression, Ridge

    model = Ridge() if lesson.regression else LogisticRegression(max_iter=1000)
    yield model.fit(lesson.rows.astype(float), lesson.labels)


def _neighbours(lesson: Lesson) -> Iterator[Any]:
    from sklearn import neighbors

    count = min(5, len(lesson.rows))
    model = lesson.estimator(neighbors, "KNeighbors", n_neighbors=count, algorithm="brute")
    yield model.fit(lesson.rows, lesson.labels)


def _network(lesson: Lesson) -> Iterator[Any]:
    from sklearn import neural_network
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    network = lesson.estimator(
        neural_network,
        "MLP",
        hidden_layer_sizes=64,
        learning_rate_init=min(0.01, 0.035 / lesson.rows.shape[1] ** 0.5),
        random_state=np.random.RandomState(lesson.seed),
    )
    # Standardising makes the few cells of a nearly empty column huge.
    clip = FunctionTransformer(lambda rows: rows.clip(-4, 4))
    rows = clip.fit_transform(lesson.rows)
    classes = {} if lesson.regression else {"classes": np.unique(lesson.labels)}
    for _ in range(np.clip(NETWORK_EXAMPLES // len(lesson.rows), 2, NETWORK_PASSES)):
        lesson.proceed()
        network.partial_fit(rows, lesson.labels, **classes)
    yield make_pipeline(clip, network)


_random_forest = partial(_forest, kind="RandomForest", trees=60)
_light_boosting = partial(
    _boosting, max_iter=40, learning_rate=0.2, max_leaf_nodes=8, l2_regularization=1
)
_deep_boosting = partial(
    _boosting, max_iter=60, learning_rate=0.3, min_samples_leaf=5, l2_regularization=0.5
)
_SMOOTH_FOREST = Family("smooth forest", partial(_random_forest, min_samples_leaf=3))

FAMILIES = (
    Family("linear model", _linear, wants_indicators=True),
    Family("neural network", _network, wants_indicators=True),
    Family("nearest neighbours", _neighbours, max_rows=100_000),
    Family("shallow forest", partial(_random_forest, max_depth=8), relatives=(_SMOOTH_FOREST,)),
    Family(
        "random forest",
        _random_forest,
        relatives=(
            _SMOOTH_FOREST,
            Family("extra trees", partial(_forest, kind="ExtraTrees", trees=40)),
        ),
    ),
    Family("light boosting", _light_boosting, max_classes=50),
    Family(
        "gradient boosting",
        _boosting,
        relatives=(Family("deep boosting", _deep_boosting),),
        max_classes=50,
    ),
)
