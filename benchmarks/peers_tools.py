"""Run SACRO-ML and ART on one case. `benchmarks.peers` calls this in their own environment.

    python peers_tools.py FOLDER

It reads FOLDER/case.joblib, and writes each attack's scores and seconds to FOLDER/results.joblib.
"""

import itertools
import sys
import time
from pathlib import Path

import joblib
import numpy as np
from art.attacks.inference.membership_inference import MembershipInferenceBlackBox
from art.estimators.classification import SklearnClassifier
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


def sacroml(model, rows, labels, members, folder):
    """The time is that of one attack in its default mode, without imports or a written report."""
    target = Target(
        model=model,
        X_train=rows[members],
        y_train=labels[members],
        X_test=rows[~members],
        y_test=labels[~members],
    )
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


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    case = joblib.load(folder / "case.joblib")
    scores, seconds = sacroml(*case, folder)
    results = {"sacroml": scores, "sacroml_seconds": seconds, "art": art(*case)}
    joblib.dump(results, folder / "results.joblib")
