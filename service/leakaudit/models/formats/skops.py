"""skops archives."""

from importlib import import_module
from typing import IO, Any

from leakaudit.core.wording import listed
from leakaudit.models.formats.format import Format, Loading, not_confined
from leakaudit.models.formats.pickles import missing_class, saving_versions
from leakaudit.models.origin import Origin

# Where nothing confines the process, these are allowed beside the types that skops trusts itself.
# They hold data, and building one runs no code from the file.
_PLAIN_TYPES = frozenset(
    [
        "builtins.object", "collections.OrderedDict", "numpy.dtype", "sklearn.utils._bunch.Bunch",
        "sklearn.tree._tree.Tree",
        "sklearn.ensemble._hist_gradient_boosting.predictor.TreePredictor",
        "sklearn.calibration._CalibratedClassifier", "sklearn.calibration._SigmoidCalibration",
        "sklearn.calibration._TemperatureScaling",
        "sklearn.compose._column_transformer.make_column_selector",
        "sklearn.neighbors._kd_tree.KDTree", "sklearn.neighbors._ball_tree.BallTree",
        "sklearn.metrics._dist_metrics.EuclideanDistance64",
        "sklearn.metrics._dist_metrics.ManhattanDistance64",
        "sklearn.neural_network._stochastic_optimizers.AdamOptimizer",
        "sklearn.neural_network._stochastic_optimizers.SGDOptimizer",
        "sklearn.model_selection._split.KFold", "sklearn.model_selection._split.StratifiedKFold",
        "sklearn.feature_selection._univariate_selection.f_classif",
        "sklearn.feature_selection._univariate_selection.f_regression",
        "leakaudit.core.collusion.ColludingTrainer",
    ]
)  # fmt: skip


def _load(file: IO[bytes], loading: Loading) -> tuple[Any, Origin]:
    import skops.io

    data = file.read()
    unknown = skops.io.get_untrusted_types(data=data)
    if not loading.may_run_code and (refused := sorted(set(unknown) - _PLAIN_TYPES)):
        types = listed(refused, most=10)
        raise not_confined(f"The skops file needs types outside the fixed list ({types}), so it")
    for path in unknown:
        module, _, name = path.rpartition(".")
        try:
            getattr(import_module(module), name)
        except (ImportError, AttributeError):
            raise missing_class(module, name, {}) from None
    with saving_versions() as saved_with:
        return skops.io.loads(data, trusted=unknown), Origin(saved_with=saved_with)


FORMAT = Format("skops", lambda glimpse: "schema.json" in glimpse.entries, _load, module="skops")
