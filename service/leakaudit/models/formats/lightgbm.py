"""LightGBM's text files."""

import re
from typing import IO, Any

from leakaudit.models.formats.format import Format, Glimpse, Loading
from leakaudit.models.origin import Origin

_START = re.compile(rb"tree\r?\nversion=v\d")
_ENDINGS = (b"end of parameters", b"pandas_categorical:null", b"pandas_categorical:[]", b"]]")


def _load(file: IO[bytes], loading: Loading) -> tuple[Any, Origin]:
    import lightgbm

    # The header gives each tree's length in bytes, which Windows line ends would shift.
    text = file.read().decode().replace("\r\n", "\n")
    return lightgbm.Booster(model_str=text), Origin()


def _is_whole(glimpse: Glimpse) -> bool:
    return (glimpse.tail or b"").rstrip().endswith(_ENDINGS)


FORMAT = Format("lightgbm", lambda g: bool(_START.match(g.head)), _load, _is_whole, "lightgbm")
