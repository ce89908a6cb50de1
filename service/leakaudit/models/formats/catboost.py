"""CatBoost's .cbm files."""

import re
from typing import IO, Any

from leakaudit.models.formats.format import Format, Glimpse, Loading
from leakaudit.models.origin import Origin

_MAGIC = b"CBM1"
_LONGER_THAN_32_BITS = 2**32 - 1


def _load(file: IO[bytes], loading: Loading) -> tuple[Any, Origin]:
    import catboost

    model = catboost.CatBoost().load_model(blob=file.read())
    release = re.search(r"tags/v([\d.]+)", model.get_metadata().get("catboost_version_info", ""))
    return model, Origin(saved_with={"catboost": release[1]} if release else {})


def _is_whole(glimpse: Glimpse) -> bool:
    """The trees' length follows the magic number. Tables of category counts come after them."""
    length = int.from_bytes(glimpse.head[4:8], "little")
    return glimpse.size >= 8 + length or length == _LONGER_THAN_32_BITS


FORMAT = Format("catboost", lambda g: g.head.startswith(_MAGIC), _load, _is_whole, "catboost")
