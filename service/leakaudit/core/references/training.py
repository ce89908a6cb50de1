"""Training references one at a time, and gathering those that could be trained."""

from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from leakaudit.core.arrays import Array, Floats
from leakaudit.core.errors import AuditError, Cancelled
from leakaudit.core.evidence import Evidence
from leakaudit.core.references import halves, surrogates
from leakaudit.core.references.results import References, measure_fit, measure_lead
from leakaudit.core.results import Notice, Skipped

DRAWS = 3
"""Halves to try before a reference is dropped."""
FLOAT32_LIMIT = 1e18
"""Errors are kept as float32, and must still be finite when squared."""


def train(evidence: Evidence, index: int) -> dict[str, Array]:
    """One reference, which depends on no other. A failure is returned, not raised."""
    for draw in range(DRAWS):
        try:
            trained = _train_once(evidence, index, draw)
        except Cancelled:
            raise
        except AuditError as error:
            trained = Skipped(error.detail)
        except Exception as error:
            # A recipe is anyone's code, and its message may quote a row.
            trained = Skipped(f"Training raised {type(error).__name__}.")
        if not isinstance(trained, Skipped):
            return {**trained, "pair": np.array(index // 2), "redrawn": np.array(draw > 0)}
    assert isinstance(trained, Skipped)
    return {"failure": np.array(trained.reason)}


def _train_once(evidence: Evidence, index: int, draw: int) -> dict[str, Array] | Skipped:
    rng = evidence.rng(f"reference pair {index // 2}, draw {draw}")
    seed = int(evidence.rng(f"reference {index}").integers(2**30))
    recipe = evidence.model.description.recipe
    parts, copied = [], False
    for block in halves.blocks(evidence):
        evidence.proceed()
        inside = halves.draw_half(evidence.pool, block, rng) ^ bool(index % 2)
        rows, labels = evidence.pool.rows[block], evidence.labels[block]
        predictions = None
        if recipe is not None and not copied:
            predictions = evidence.model.retrain(rows, labels, inside, seed)
            if isinstance(predictions, Skipped):
                return predictions
            copied = _repeats_model(evidence, block, predictions)
        if predictions is None or copied:
            predictions = surrogates.retrain(evidence, block, inside, seed)
        predictions = np.asarray(predictions, float)
        if not np.isfinite(predictions).all():
            return Skipped("A retrained model gave answers that are not finite.")
        parts.append({"inside": inside, **_measure(predictions, labels)})
    trained = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    trained |= {"recipe": np.array(recipe or ""), "copied": np.array(copied)}
    if recipe is None or copied:
        choice = surrogates.choose(evidence)
        trained["recipe"] = np.array(choice.family.name)
        if choice.passed_over:
            trained["passed_over"] = np.array(choice.passed_over)
    return trained


def _measure(predictions: Floats, labels: Array) -> dict[str, Array]:
    measures = {"fit": measure_fit(predictions, labels).clip(-FLOAT32_LIMIT, FLOAT32_LIMIT)}
    if predictions.ndim == 2:
        measures["lead"] = measure_lead(predictions, labels)
    return {name: values.astype(np.float32) for name, values in measures.items()}


def _repeats_model(evidence: Evidence, block: slice, predictions: Floats) -> bool:
    """Whether a "retrained" model is the audited one again, at most recalibrated.

    A frozen step does that, and references that hold the audited model would hide its leak.
    """
    audited, labels = evidence.predictions[block], evidence.labels[block]
    if not evidence.regression:
        if evidence.hard:
            # Equal answers prove little unless they include the same mistakes.
            answers = audited.argmax(axis=1)
            mistakes = np.bincount(answers[answers != labels])
            return int(np.sum(mistakes >= 5)) > 1 and np.array_equal(
                answers, predictions.argmax(axis=1)
            )
        commonest = np.bincount(labels).argmax()
        audited, predictions = audited[:, commonest], predictions[:, commonest]
    if np.ptp(audited) == 0 or np.ptp(predictions) == 0:
        return False
    if np.array_equal(audited, predictions):
        return bool(evidence.loss[block].max() > 1e-9)
    # Honest references agree on the order of rows too, if there is little to order them by.
    if evidence.pool.rows.shape[1] < 2 or len(np.unique(audited)) < 8:
        return False
    return bool((np.diff(predictions[np.lexsort([predictions, audited])]) >= 0).all())


def gather(evidence: Evidence, trained: Sequence[Mapping[str, Array]]) -> References | Skipped:
    """The references that could be trained, with an account of those that could not."""
    requested = len(trained)
    if not requested:
        return Skipped("No reference models were requested.")
    usable = [reference for reference in trained if "failure" not in reference]
    warnings, weakened = _notices(usable), None
    if len(usable) < requested:
        failures = Counter(str(one["failure"]) for one in trained if "failure" in one)
        weakened = (
            f"Only {len(usable)} of {requested} reference models could be trained. "
            f"{failures.most_common(1)[0][0]}"
        )
        # With a gap between versions, the failure comes with a likelier way out.
        if not any(each.code == "version_gap" for each in evidence.model.description.warnings):
            weakened += (
                " Give more rows, above all of the rarest class, or audit the model as ONNX or an "
                "endpoint so that a surrogate stands in."
            )
        if len(usable) < 2:
            return Skipped(weakened, blocks_pass=True)
        warnings.append(Notice("references_dropped", weakened))
    elif "passed_over" in usable[0]:
        weakened = (
            f"The closest surrogate ({usable[0]['passed_over']}) is too slow for so many rows, so "
            "another stood in. Give the model's file, so that its own recipe can be retrained."
        )

    def stack(name: str) -> Array:
        return np.stack([reference[name] for reference in usable])

    return References(
        inside=stack("inside"),
        fit=stack("fit"),
        lead=None if evidence.regression else stack("lead"),
        pairs=stack("pair"),
        requested=requested,
        recipe=", ".join(np.unique(stack("recipe"))),
        warnings=tuple(warnings),
        weakened=weakened,
    )


def _notices(usable: Sequence[Mapping[str, Array]]) -> list[Notice]:
    notices = []
    recipes = {str(reference["recipe"]) for reference in usable}
    if "approximate" in recipes:
        message = (
            "The model's file does not hold all of its training settings, "
            "so the reference models only approximate it."
        )
        notices.append(Notice("references_approximate", message))
    for family in sorted(recipes - {"exact", "approximate"}):
        cause = (
            "Retraining repeated the order of the model's own answers, as a frozen step or a very "
            "simple model does"
            if any(reference["copied"] for reference in usable)
            else "The model's recipe is unknown"
        )
        message = (
            f"{cause}, so the reference models are surrogates ({family}), chosen for mimicking "
            "it best. Someone who knows the recipe may find more."
        )
        notices.append(Notice("references_surrogate", message))
    if redrawn := sum(bool(reference["redrawn"]) for reference in usable):
        message = f"{redrawn} of the reference models failed at first and were given other rows."
        notices.append(Notice("references_redrawn", message))
    return notices
