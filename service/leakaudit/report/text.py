"""What the forms of a report add to `core.wording`."""

import re
from collections.abc import Iterable

from leakaudit.core.wording import listed
from leakaudit.engine.request import Options

FIELD = re.compile(rf'`((?:{"|".join(Options.model_fields)})\b[\w.: "]*)`')
"""A field of the request as messages name it, in backticks. Any other backtick is a user's."""


def named(names: Iterable[str], most: int = 5) -> str:
    """Users' names as a page lists them: “a”, “b” and “c”."""
    return listed((f"“{name}”" for name in names), most)
