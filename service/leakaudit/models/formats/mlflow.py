"""A zipped MLflow model folder. MLflow itself is not needed: the flavour names the real file."""

import io
import json
import posixpath
import zipfile
from collections.abc import Iterable
from dataclasses import replace
from typing import IO, Any

from leakaudit.core.errors import ModelError
from leakaudit.models.formats.format import Format, Loading
from leakaudit.models.origin import Origin

# For each flavour, the keys that hold its file's name and its library's version.
_FLAVOURS = {
    "sklearn": ("pickled_model", "sklearn_version"),
    "xgboost": ("data", "xgb_version"),
    "lightgbm": ("data", "lgb_version"),
    "catboost": ("data", "catboost_version"),
    "onnx": ("data", None),
}


def _manifests(entries: Iterable[str]) -> list[str]:
    """The outermost MLmodel files; a model folder may keep a copy of its own further down."""
    found = [entry for entry in entries if posixpath.basename(entry) == "MLmodel"]
    depth = min((entry.count("/") for entry in found), default=0)
    return [entry for entry in found if entry.count("/") == depth]


def _load(file: IO[bytes], loading: Loading) -> tuple[Any, Origin]:
    import yaml

    with zipfile.ZipFile(file) as archive:
        path, *others = _manifests(archive.namelist())
        if others:
            raise ModelError("model_unsupported", "The archive holds several models. Zip one.")
        manifest = yaml.safe_load(archive.read(path))
        flavours = manifest["flavors"]
        name = next((name for name in _FLAVOURS if name in flavours), None)
        if name is None:
            raise ModelError(
                "model_unsupported",
                f"The MLflow model's flavours ({', '.join(flavours)}) are not among "
                f"{', '.join(_FLAVOURS)}. Start it with `mlflow models serve` and audit that "
                "endpoint, or export the model to ONNX.",
            )
        file_key, version_key = _FLAVOURS[name]
        inner = posixpath.join(posixpath.dirname(path), flavours[name][file_key])
        thing, origin = loading.load_inner(io.BytesIO(archive.read(posixpath.normpath(inner))))
    version = flavours[name].get(version_key)
    saved_with = {**origin.saved_with, **({name: str(version)} if version else {})}
    return thing, replace(origin, saved_with=saved_with, names=_signature_names(manifest))


def _signature_names(manifest: dict[str, Any]) -> tuple[str, ...] | None:
    inputs = json.loads((manifest.get("signature") or {}).get("inputs") or "[]")
    names = [entry.get("name") for entry in inputs if entry.get("type") != "tensor"]
    return tuple(names) if names and all(isinstance(name, str) for name in names) else None


FORMAT = Format("mlflow", lambda glimpse: bool(_manifests(glimpse.entries)), _load)
