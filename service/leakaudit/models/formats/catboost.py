"""CatBoost's .cbm files."""

import re
from typing import IO, Any

from leakaudit.models.formats.format import Format, Glimpse, Loading, cut_short
from leakaudit.models.origin import Origin

_MAGIC = b"CBM1"
_LONGER_THAN_32_BITS = 2**32 - 1


def _load(file: IO[bytes], loading: Loading) -> tuple[Any, Origin]:
    import catboost

    data = file.read()
    model = catboost.CatBoost().load_model(blob=data)
    only_counts = not model.get_text_feature_indices() and not model.get_embedding_feature_indices()
    if only_counts and _end_of_counts(data) > len(data):
        raise cut_short("catboost")  # CatBoost itself would read on past the end
    release = re.search(r"tags/v([\d.]+)", model.get_metadata().get("catboost_version_info", ""))
    return model, Origin(saved_with={"catboost": release[1]} if release else {})


def _length(data: bytes, place: int) -> int:
    return int.from_bytes(data[place : place + 4], "little")


def _end_of_counts(data: bytes) -> int:
    """After the trees may come a number of tables of category counts, each after its length."""
    place = 8 + _length(data, 4)
    if place >= len(data) or _length(data, 4) == _LONGER_THAN_32_BITS:
        return len(data)
    tables, place = _length(data, place), place + 4
    while tables and place <= len(data):
        tables, place = tables - 1, place + 4 + _length(data, place)
    return place


def _is_whole(glimpse: Glimpse) -> bool:
    """The trees' length follows the magic number."""
    length = _length(glimpse.head, 4)
    return glimpse.size >= 8 + length or length == _LONGER_THAN_32_BITS


FORMAT = Format("catboost", lambda g: g.head.startswith(_MAGIC), _load, _is_whole, "catboost")
