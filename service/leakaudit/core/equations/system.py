"""All that a model's file states, and its form on the wire from the sandbox."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from leakaudit.core.arrays import Array
from leakaudit.core.equations.sums import Moments, Tally, Witnesses
from leakaudit.core.errors import ModelError

MAX_BYTES = 600 * 2**20
"""Readers stop adding equations at this size, and say that they did."""

_TALLY = ("cells", "terms", "totals", "noise", "rates", "witnesses", "groups", "doubt")
_MOMENTS = ("features", "weights", "moments", "moment_noise")


@dataclass(frozen=True)
class System:
    """Equations that all run over one set of training rows."""

    tallies: tuple[Tally, ...] = ()
    moments: tuple[Moments, ...] = ()
    fitted: float = 0
    """About how many rows that set has; 0 where the file does not say."""
    share: float = 1.0
    """The part of the training set that it is, when the rest was kept for validation."""


@dataclass(frozen=True)
class Equations:
    systems: tuple[System, ...]
    notes: tuple[str, ...] = ()
    weakened: str | None = None
    """What the file states but was not read, and the way out."""

    def __len__(self) -> int:
        return sum(int(np.isfinite(block.noise).sum()) for block in self._blocks())

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for block in self._blocks() for array in block.arrays())

    def _blocks(self) -> Iterator[Tally | Moments]:
        for system in self.systems:
            yield from system.tallies
            yield from system.moments

    def to_arrays(self) -> dict[str, Array]:
        tallies = [tally.arrays() for system in self.systems for tally in system.tallies]
        moments = [block.arrays() for system in self.systems for block in system.moments]
        heads = [(len(s.tallies), len(s.moments), s.fitted, s.share) for s in self.systems]
        return {
            "systems": np.array(heads, float),
            "texts": np.array([self.weakened or "", *self.notes]),
            **_pack(_TALLY, tallies),
            **_pack(_MOMENTS, moments),
        }

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, Array], rows: int) -> Self:
        """Rebuild what `to_arrays` gave, trusting none of it."""
        try:
            tallies = (_tally(rows, *parts) for parts in _unpack(_TALLY, arrays))
            moments = (_moments(rows, *parts) for parts in _unpack(_MOMENTS, arrays))
            systems = []
            for trees, blocks, fitted, share in arrays["systems"].tolist():
                own = tuple(islice(tallies, int(trees))), tuple(islice(moments, int(blocks)))
                _require(any(own), 0 <= fitted < 1e15, 0 < share <= 1)
                systems.append(System(*own, fitted, share))
            weakened, *notes = (str(text)[:500] for text in arrays["texts"][:20])
            _require(bool(systems))
        except (KeyError, IndexError, OverflowError, TypeError, ValueError) as error:
            raise ModelError(
                "bad_model_reply", "The model's equations are malformed. Save the model again."
            ) from error
        return cls(tuple(systems), tuple(notes), weakened or None)


def _pack(names: Sequence[str], blocks: Sequence[Sequence[Array]]) -> dict[str, Array]:
    """One flat array for each field, since a model may have thousands of trees."""
    packed = {}
    for name, parts in zip(names, zip(*blocks, strict=True), strict=False):
        packed[name] = np.concatenate([part.ravel() for part in parts])
        packed[f"{name}_shapes"] = np.array([part.shape for part in parts])
    return packed


def _unpack(names: Sequence[str], arrays: Mapping[str, Array]) -> Iterator[tuple[Array, ...]]:
    def split(name: str) -> list[Array]:
        shapes = arrays[f"{name}_shapes"]
        parts = np.split(arrays[name], np.cumsum(shapes.prod(axis=1))[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, shapes, strict=True)]

    return zip(*map(split, names), strict=True) if names[0] in arrays else iter(())


def _tally(
    rows: int,
    cells: Array,
    terms: Array,
    totals: Array,
    noise: Array,
    rates: Array,
    witnesses: Array,
    groups: Array,
    doubt: Array,
) -> Tally:
    _require(
        cells.shape == (rows,) == terms.shape[1:],
        terms.dtype == np.float16,
        totals.shape == noise.shape == (len(totals), *rates.shape),
        len(totals) - len(terms) in (0, 1),
        rates.ndim == doubt.ndim == groups.ndim == 1,
        witnesses.shape == groups.shape,
        _positions(cells, len(rates)),
        _positions(witnesses, rows),
        _positions(groups, len(doubt)),
        _finite(terms, totals, noise, rates, doubt),
        (noise >= 0).all(),
        ((rates >= 0) & (rates <= 1)).all(),
        ((doubt >= 0) & (doubt <= 1)).all(),
    )
    return Tally(cells, terms, totals, noise, rates, Witnesses(witnesses, groups, doubt))


def _moments(rows: int, features: Array, weights: Array, totals: Array, noise: Array) -> Moments:
    _require(
        len(features) == len(weights) == rows,
        features.ndim == weights.ndim == 2,
        totals.shape == noise.shape == (features.shape[1], weights.shape[1]),
        _finite(features, weights, totals),
        (noise >= 0).all(),
    )
    return Moments(features, weights, totals, noise)


def _positions(array: Array, length: int) -> bool:
    return array.dtype.kind in "iu" and bool(((array >= 0) & (array < length)).all())


def _finite(*arrays: Array) -> bool:
    return all(array.dtype.kind == "f" and np.isfinite(array).all() for array in arrays)


def _require(*conditions: object) -> None:
    if not all(conditions):
        raise ValueError("inconsistent arrays")
