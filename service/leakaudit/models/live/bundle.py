"""A dict that holds a model together with its column list, label encoder and preprocessing."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from sklearn.pipeline import Pipeline

from leakaudit.core.errors import ModelError
from leakaudit.core.model import Description, plain
from leakaudit.core.results import Notice
from leakaudit.core.schema import Value
from leakaudit.core.wording import quoted
from leakaudit.models.options import FileOptions
from leakaudit.models.structure import is_a, is_estimator

_NOT_COLUMNS = ("class", "label", "target")


@dataclass(frozen=True)
class Extras:
    """What a bundle adds to its model's own description."""

    names: tuple[str, ...] | None = None
    classes: tuple[Value, ...] | None = None
    warnings: tuple[Notice, ...] = ()
    unused: Mapping[str, Any] = field(default_factory=dict)
    """Its other entries, which are handed out with the file."""


class Bundle:
    def __init__(self, items: Mapping[Any, Any] | Sequence[Any], options: FileOptions) -> None:
        pairs = items.items() if isinstance(items, Mapping) else enumerate(items)
        self._items = {str(key): item for key, item in pairs}
        self._options = options
        self._used: dict[str, str] = {}

    def model(self) -> Any:
        key = self._choose("key", "model", lambda _, item: hasattr(item, "predict"))
        if key is None:
            raise self._ask("holds no model", "Save the fitted estimator itself")
        steps = [(name, self._item("preprocess", name)) for name in self._options.preprocess or ()]
        if not steps:
            return self._items[key]
        self._used |= dict.fromkeys(self._options.preprocess or (), "preprocessing")
        chain = [*(step for _, step in steps), self._items[key]]
        if not all(map(is_estimator, chain)):
            raise self._ask("has parts that cannot form a Pipeline", "Save one Pipeline instead")
        return Pipeline([(f"step{number}", step) for number, step in enumerate(chain)])

    def extras(self, model: Description) -> Extras:
        names, classes = None, None
        if model.inputs.names is None and (
            key := self._choose("columns", "columns", lambda k, item: _lists(k, item, model))
        ):
            names = tuple(map(str, self._items[key]))
        if key := self._choose("label_encoder", "labels", lambda _, item: _decodes(item, model)):
            classes = tuple(map(plain, self._items[key].classes_))
            if len(model.classes or classes) != len(classes):
                problem = f"has other classes in {key!r} than its model has"
                raise self._ask(problem, "Set model_file.label_encoder to the label's encoder")
        loose = [
            key for key, item in self._items.items() if key not in self._used and _transforms(item)
        ]
        if loose and self._options.preprocess is None:
            raise self._ask(
                f"holds preprocessing outside its model: {quoted(loose)}",
                "Set model_file.preprocess to the keys to apply, in order, or to [] if the tables "
                "are already transformed; or save one Pipeline",
            )
        used = ", ".join(f"{key!r} ({role})" for key, role in self._used.items())
        notice = Notice("bundle", f"Keys used from the bundle: {used}.")
        unused = {key: item for key, item in self._items.items() if key not in self._used}
        return Extras(names, classes, (notice,), unused)

    def _choose(self, option: str, role: str, fits: Callable[[str, Any], bool]) -> str | None:
        key: str | None = getattr(self._options, option)
        keys = [key] if key else [key for key, item in self._items.items() if fits(key, item)]
        if len(keys) > 1:
            raise self._ask(
                f"has several entries that could be its {role}: {quoted(keys)}",
                f"Set model_file.{option} to one of them",
            )
        for key in keys:
            self._item(option, key)
            self._used[key] = role
        return keys[0] if keys else None

    def _item(self, option: str, key: str) -> Any:
        if key not in self._items:
            raise self._ask(f"has no key {key!r}", f"Set model_file.{option} to one that it has")
        return self._items[key]

    def _ask(self, problem: str, way_out: str) -> ModelError:
        keys = quoted(self._items)
        return ModelError("ambiguous_bundle", f"The bundle (keys: {keys}) {problem}. {way_out}.")


def _lists(key: str, item: Any, model: Description) -> bool:
    return (
        isinstance(item, list | tuple | np.ndarray | pd.Index)
        and getattr(item, "ndim", 1) == 1
        and len(item) == model.inputs.width
        and all(isinstance(name, str) for name in item)
        and not any(word in key.lower() for word in _NOT_COLUMNS)
    )


def _decodes(item: Any, model: Description) -> bool:
    if not is_a(item, "LabelEncoder") or model.task != "classification":
        return False
    return model.classes in (None, tuple(range(len(item.classes_))), tuple(item.classes_))


def _transforms(item: Any) -> bool:
    if isinstance(item, Mapping | list | tuple):
        return any(map(_transforms, item.values() if isinstance(item, Mapping) else item))
    is_table = isinstance(item, pd.DataFrame | pd.Series)
    return hasattr(item, "transform") and not hasattr(item, "predict") and not is_table
