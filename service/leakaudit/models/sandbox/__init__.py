"""Processes that open model files, with no network, no writable file, and capped memory and time.

    model.py ── children.py ── process.py ── wire.py ── child.py ── confine.py
                                   └─ launcher.py ── server.py (forks each child)

Importing this package is cheap, so that a program can call `warm` before its own imports.
"""

from leakaudit.models.sandbox.confine import can_confine
from leakaudit.models.sandbox.launcher import warm

__all__ = ["can_confine", "warm"]
