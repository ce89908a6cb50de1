"""CatBoost. Its leaves state the weight of all their rows, whichever the tree drew to grow."""

import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from leakaudit.core.arrays import Floats, Ints
from leakaudit.models.inspection.boosting import losses
from leakaudit.models.inspection.boosting.booster import Booster, Tree, in_batches
from leakaudit.models.inspection.reading import PROBE, Unreadable, head

TREES_FIELD, LEAF_WEIGHTS_FIELD = 1, 9


def read(model: Any, rows: Any) -> Booster:
    if model.get_text_feature_indices() or model.get_embedding_feature_indices():
        raise Unreadable("CatBoost's text and embedding features differ in training and in use.")
    settings = model.get_all_params()
    sizes = model.get_tree_leaf_counts().astype(int)
    masses = np.split(_leaf_weights(model, sizes.sum()), np.cumsum(sizes)[:-1])
    values = model.get_leaf_values().reshape(sizes.sum(), -1) * model.get_scale_and_bias()[0]
    masks = _stable_splits(model, settings, rows)
    stable = all(mask == -1 for mask in masks)
    replays = stable and values.shape[1] == 1
    weights: Floats | None = np.array(settings.get("class_weights") or [1.0])
    if not settings.get("class_weights") and not (masses[0] == np.rint(masses[0])).all():
        weights = None
    # Only a single step of plain boosting leaves a value that is one ratio of sums.
    newton = (
        replays
        and weights is not None
        and len(weights) == 1
        and [settings[name] for name in ("boosting_type", "leaf_estimation_iterations")]
        == ["Plain", 1]
        and not (settings["model_shrink_rate"] or settings.get("langevin"))
        and not settings.get("monotone_constraints")
        and settings["leaf_estimation_method"] == "Newton"
    )
    loss = {"RMSE": losses.squared, "Logloss": losses.logistic}.get(settings["loss_function"])

    rounds = []
    for mass, value, mask in zip(
        masses, np.split(values[:, 0], np.cumsum(sizes)[:-1]), masks, strict=True
    ):
        merged: Any = np.bincount(np.arange(len(mass)) & mask, mass, len(mass))
        steps = value / settings["learning_rate"]
        rounds.append([Tree(value, None, merged, None, steps, settings["l2_leaf_reg"] * steps)])

    def route(rows: Any) -> Iterator[Ints]:
        inputs = _pool(model, rows)

        def leaves(first: int, last: int) -> Any:
            return model.calc_leaf_indexes(inputs, first, last, thread_count=1)

        batches = in_batches(len(rounds), rows.shape[0], leaves)
        return (leaves & mask for leaves, mask in zip(batches, masks, strict=True))

    def raw(rows: Any) -> Any:
        return model.predict(_pool(model, rows), prediction_type="RawFormulaVal", thread_count=1)

    classes = 0 if weights is None or len(weights) == 1 else len(weights)
    return Booster(
        rounds, route, raw if replays else None, loss if newton else None, classes, weights
    )


def total_weight(model: Any) -> float:
    sizes = model.get_tree_leaf_counts()
    return float(_leaf_weights(model, sizes.sum())[: sizes[0]].sum())


def splits(model: Any, rows: Any) -> list[list[str]]:
    """Each tree's, as text. One on the statistics of categories a and b starts with "{a, b}"."""
    probe = _pool(model, head(rows, PROBE))
    return [model._get_tree_splits(tree, probe) for tree in range(model.tree_count_)]


def _pool(model: Any, rows: Any) -> Any:
    import catboost

    return catboost.Pool(rows, cat_features=model.get_cat_feature_indices(), thread_count=1)


def _leaf_weights(model: Any, leaves: int) -> Floats:
    """Read from the model's FlatBuffers form: `get_leaf_weights` fails for several classes."""
    buffer = model._serialize_model()[8:]

    def number(kind: str, position: int) -> int:
        return int(struct.unpack_from(kind, buffer, position)[0])

    def follow(table: int, field: int) -> int:
        slot = table + number("<H", table - number("<i", table) + 4 + 2 * field)
        return slot + number("<I", slot)

    trees = follow(number("<I", 0), TREES_FIELD)
    vector = follow(trees, LEAF_WEIGHTS_FIELD)
    if number("<I", vector) != leaves:
        raise Unreadable("The file holds no leaf weights.")
    return np.frombuffer(buffer, "<f8", leaves, vector + 4)


def _stable_splits(model: Any, settings: dict[str, Any], rows: Any) -> list[int]:
    """For each tree, the bits of a leaf's number that were the same in training.

    A split on a category's target statistics saw other statistics then, so its sides are merged.
    """
    if not model.get_cat_feature_indices():
        return [-1] * model.tree_count_
    masks = []
    for tree in splits(model, rows):
        moving = [split.startswith("{") for split in tree]
        if any(moving) and settings["grow_policy"] != "SymmetricTree":
            masks.append(0)
        else:
            masks.append(~sum(1 << bit for bit, moves in enumerate(moving) if moves))
    return masks
