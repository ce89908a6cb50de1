"""XGBoost's JSON and UBJSON files."""

import re
from typing import IO, Any

from leakaudit.models.formats.format import Format, Glimpse, Loading
from leakaudit.models.origin import Origin

_START = re.compile(rb'\s*\{\s*"learner"|\{L\0{7}\x07learner')
_VERSION_AS_TEXT = re.compile(rb'"version"\s*:\s*\[\s*(\d+)\s*,\s*(\d+)\s*,\s*(\d+)\s*\]\s*\}\s*\Z')
_VERSION_AS_BYTES = re.compile(rb"version\[#L\0{7}\x03i(.)i(.)i(.)\}\Z", re.S)


def _version(tail: bytes) -> str | None:
    """The last entry of either kind of file."""
    if found := _VERSION_AS_TEXT.search(tail):
        return b".".join(found.groups()).decode()
    found = _VERSION_AS_BYTES.search(tail)
    return found and ".".join(str(ord(part)) for part in found.groups())


def _load(file: IO[bytes], loading: Loading) -> tuple[Any, Origin]:
    import xgboost

    data = bytearray(file.read().lstrip())
    booster = xgboost.Booster(model_file=data)
    return booster, Origin(saved_with={"xgboost": _version(bytes(data[-256:])) or "unknown"})


def _is_whole(glimpse: Glimpse) -> bool:
    return _version((glimpse.tail or b"")[-256:]) is not None


FORMAT = Format("xgboost", lambda g: bool(_START.match(g.head)), _load, _is_whole, "xgboost")
