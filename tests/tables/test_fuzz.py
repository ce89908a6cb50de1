"""Damaged files give a table or a clear error. LEAKAUDIT_FUZZ_ROUNDS makes the run longer."""

import io
import os
import random
import zipfile
from contextlib import suppress

import pytest

from leakaudit.core.errors import AuditError
from leakaudit.core.limits import Limits
from leakaudit.core.model import Column, Inputs
from leakaudit.tables import fit_tables, read_header, read_table
from tests.tables.writers import WRITERS

ROUNDS = int(os.environ.get("LEAKAUDIT_FUZZ_ROUNDS", 40))
LIMITS = Limits(max_decompressed_bytes=2**28)
SPLINTERS = [
    *(bytes([byte]) for byte in b",;\t\n\r\"' \0\xff{}[]()-.:"),
    *(b"\xef\xbb\xbf", b"1e999", b"9" * 30, b"null", b"true", b"\\ud800", b"[" * 2000, b"1,234"),
]
STATED = Inputs(
    names=("age", "income", "job"),
    columns={"age": Column(kind="number"), "job": Column(kind="category", categories=("nurse",))},
)


def damage(content, rng):
    for _ in range(rng.randint(1, 4)):
        at, kind = rng.randrange(len(content) + 1), rng.random()
        new = rng.choice(SPLINTERS) if kind < 0.6 else rng.randbytes(1)
        lost = len(new) if rng.random() < 0.6 else rng.choice([0, 0, 1, 9, 200])
        content = content[:at] + new + content[at + lost :]
    return content


def damage_inside(content, rng):
    """A sound archive around a damaged member, which gets past the checksums."""
    result = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(content)) as old, zipfile.ZipFile(result, "w") as new:
        victim = rng.choice([n for n in old.namelist() if "sheet" in n] or old.namelist())
        for name in old.namelist():
            new.writestr(name, damage(old.read(name), rng) if name == victim else old.read(name))
    return result.getvalue()


@pytest.mark.parametrize("name", WRITERS)
def test_damage_never_crashes_the_reader(people, saved, name):
    path = saved(lambda file: WRITERS[name](people, file))
    whole, sound, rng = path.read_bytes(), read_table(path), random.Random(name)
    refused = 0
    for _ in range(ROUNDS // 10 if name == "xlsx" else ROUNDS):
        inside = whole.startswith(b"PK") and rng.random() < 0.7
        path.write_bytes((damage_inside if inside else damage)(whole, rng))
        with suppress(AuditError):
            assert all(isinstance(column, str) for column in read_header(path, limits=LIMITS))
        stated = rng.choice([STATED, Inputs()])
        try:
            pair = [read_table(path, stated=stated, limits=LIMITS), sound]
            rng.shuffle(pair)
            fitted = fit_tables(*pair, stated=stated, features=None, label=sound.columns[-1])
        except AuditError:
            refused += 1
        else:
            assert len(fitted.rows) == len(fitted.members) > 0
    assert refused
