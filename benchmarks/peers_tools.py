"""Run SACRO-ML and ART on one case. `benchmarks.peers` calls this in their own environment.

    python peers_tools.py membership|attribute FOLDER

It reads FOLDER/case.joblib, and writes what each attack found to FOLDER/results.joblib.
"""

import itertools
import sys
import time
from pathlib import Path

import joblib
import numpy as np
from art.attacks.inference.membership_inference import MembershipInferenceBlackBox
from art.estimators.classification import SklearnClassifier
from sacroml.attacks.attribute_attack import _infer_categorical
from sacroml.attacks.likelihood_attack import LIRAAttack
from sacroml.attacks.target import Target

MODES = ("offline", "offline-carlini", "online-carlini")
ART_ATTACK_MODELS = ("rf", "gb")


class Lira(LIRAAttack):
    """Keeps what it measured, so that one training of its 100 references serves every mode."""

    def _compute_scores(self, *measured):
        self.measured = measured
        return super()._compute_scores(*measured)

    def scores(self, mode, fix_variance):
        self.mode, self.fix_variance = mode, fix_variance
        return np.array(self._compute_scores(*self.measured)[0])[:, 1]


def target_of(model, rows, labels, members):
    return Target(
        model=model,
        X_train=rows[members],
        y_train=labels[members],
        X_test=rows[~members],
        y_test=labels[~members],
    )


def sacroml(model, rows, labels, members, folder):
    """The time is that of one attack in its default mode, without imports or a written report."""
    target = target_of(model, rows, labels, members)
    attack = Lira(output_dir=str(folder / "sacroml"), write_report=False)
    start = time.perf_counter()
    attack.attack(target)
    seconds = time.perf_counter() - start
    return [attack.scores(*mode) for mode in itertools.product(MODES, (False, True))], seconds


def art(model, rows, labels, members):
    """Each half of the rows is scored by an attack model fitted on the other half."""
    classifier, even = SklearnClassifier(model), np.arange(len(rows)) % 2 == 0
    scores = np.zeros((len(ART_ATTACK_MODELS), len(rows)))
    for kind, line in zip(ART_ATTACK_MODELS, scores, strict=True):
        for known in (even, ~even):
            attack = MembershipInferenceBlackBox(classifier, attack_model_type=kind)
            inside, outside = known & members, known & ~members
            attack.fit(rows[inside], labels[inside], rows[outside], labels[outside])
            line[~known] = attack.infer(rows[~known], labels[~known], probabilities=True)[:, -1]
    return list(scores)


def membership(folder, *case):
    scores, seconds = sacroml(*case, folder)
    return {"sacroml": scores, "sacroml_seconds": seconds, "art": art(*case)}


def attribute(folder, model, rows, labels, members, column):
    """The step that SACRO-ML's attribute attack takes for each column, on one core."""
    target = target_of(model, rows, labels, members)
    target.X_train_orig, target.X_test_orig = target.X_train, target.X_test
    for place in range(rows.shape[1]):
        target.add_feature(str(place), [place], "str")
    start = time.process_time()
    found = _infer_categorical(target, column, threshold=0)
    right = [found[side][0] / found[side][4] for side in ("train", "test")]
    return time.process_time() - start, *right


if __name__ == "__main__":
    task = {"membership": membership, "attribute": attribute}[sys.argv[1]]
    folder = Path(sys.argv[2])
    results = task(folder, *joblib.load(folder / "case.joblib"))
    joblib.dump(results, folder / "results.joblib")
