"""Pickles, from pickle, cloudpickle or joblib."""

import pickle
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from leakaudit.core.errors import ModelError
from leakaudit.models.failures import explained
from leakaudit.models.formats.format import Format, Glimpse, Loading, cut_short, not_confined
from leakaudit.models.origin import LIBRARIES, WAYS_OUT, Origin, release_of, require

_START = re.compile(rb"\x80[\x02-\x05]|c[\w.]+\n\w+\n|\(dp\d|\}q")


@contextmanager
def saving_versions() -> Iterator[dict[str, str]]:
    """Learn from libraries' warnings which versions wrote what is being loaded."""
    found: dict[str, str] = {}

    def note(message: Warning | str, *_: Any) -> None:
        if version := getattr(message, "original_sklearn_version", None):
            found["sklearn"] = str(version)
        elif "older version of XGBoost" in " ".join(str(message).split()):
            found["xgboost"] = "of another version"

    with warnings.catch_warnings():
        warnings.simplefilter("always")
        warnings.showwarning = note  # type: ignore[assignment]
        yield found


def missing_class(module: str, name: str, saved_with: dict[str, str]) -> ModelError:
    package = module.partition(".")[0]
    if package in LIBRARIES:
        require(package)
        absent = f"which {release_of(package)} does not have"
        advice = Origin(saved_with=saved_with).advice
        advice = advice or f" Save the model again with that version, or {WAYS_OUT}."
    else:
        absent = "which was defined in the script that saved it"
        absent = absent if package == "__main__" else "which is not installed here"
        advice = f" To audit the model, {WAYS_OUT}; or call leakaudit.audit() on the live object."
    return ModelError("missing_class", f"The model needs {module}.{name}, {absent}.{advice}")


def _load(file: IO[bytes], loading: Loading) -> tuple[Any, Origin]:
    from joblib.numpy_pickle import NumpyUnpickler

    if not loading.may_run_code:
        raise not_confined("The file holds a pickle, which")

    class Reader(NumpyUnpickler):  # type: ignore[misc]
        def find_class(self, module: str, name: str) -> Any:
            try:
                return super().find_class(module, name)
            except (ImportError, AttributeError):
                raise missing_class(module, name, saved_with) from None

    with saving_versions() as saved_with:
        try:
            thing = Reader("", file, ensure_native_byte_order=True).load()
        except Exception as error:
            if isinstance(error, EOFError | pickle.UnpicklingError) or str(error).startswith("EOF"):
                raise cut_short("pickle") from None
            if not saved_with:
                raise
            advice = Origin(saved_with=saved_with).advice
            with explained("model_unreadable", "The pickle cannot be opened", advice):
                raise
    return thing, Origin(saved_with=saved_with)


def _is_pickle(glimpse: Glimpse) -> bool:
    return bool(_START.match(glimpse.head))


def _ends_in_stop(glimpse: Glimpse) -> bool:
    return (glimpse.tail or b"").endswith(pickle.STOP)


FORMAT = Format("pickle", _is_pickle, _load, _ends_in_stop)
