"""Made-up reports in which every figure differs, so that a misplaced one shows."""

import numpy as np

from leakaudit.engine.report import Report

MEMBERSHIP = {
    "bounded_loss": "labels",
    "threshold": "scores",
    "lira": "scores",
    "learned": "scores",
    "equations": "file",
}


def sample(verdict="fail", *, rows=5000, seed=0, name=str, **changes):
    """A report with every optional part. `name` rewrites each text that a user could supply."""
    rng = np.random.default_rng(seed)
    leaks = verdict == "fail"

    def estimate(low=0.0, high=1.0):
        value = rng.uniform(low, high)
        below, above = rng.uniform(0.004, 0.02, size=2)
        return {"value": value, "low": value - below, "high": value + above}

    def leak():
        return estimate(0.2, 0.9) if leaks else estimate(0.02, 0.03)

    def detection(fpr):
        tpr = leak()
        flagged = {
            "candidates_flagged": int(rows * tpr["value"]),
            "holdout_flagged": int(rows * fpr),
        }
        return {"fpr": fpr, "tpr": tpr, **flagged}

    def result(adversary, access):
        return {
            "adversary": adversary,
            "access": access,
            "summary": "It looks at the model's answers.",
            "assumes": "The person's record.",
            "advantage": leak(),
            "predicted_advantage": leak()["value"]
            if adversary in ("threshold", "general")
            else None,
            "notes": [f"It ignored {name('postcode')}."],
            "over_limit": leaks,
        }

    fpr = np.geomspace(1 / rows, 1, 100)
    membership = [
        result(adversary, access)
        | {
            "auc": estimate(0.5, 0.9),
            "tpr_at_fpr": [detection(0.1), detection(0.01)],
            "unmeasured": [{"fpr": 0.001, "reason": "The holdout is too small."}],
            "roc": {"fpr": list(fpr), "tpr": list(fpr ** rng.uniform(0.1, 0.9))},
            "details": {"bound": rng.uniform(1, 9), "search": name("exact")},
        }
        for adversary, access in MEMBERSHIP.items()
    ]

    def headline(access, reach):
        by_advantage = max(reach, key=lambda one: one["advantage"]["value"])
        by_detection = max(reach, key=lambda one: one["tpr_at_fpr"][1]["tpr"]["value"])
        return {
            "access": access,
            "verdict": verdict,
            "advantage": by_advantage["advantage"],
            "advantage_adversary": by_advantage["adversary"],
            "detection": by_detection["tpr_at_fpr"][1],
            "detection_adversary": by_detection["adversary"],
        }

    accuracies = ["member_accuracy", "holdout_accuracy", "baseline_accuracy"]
    column = name("marital_status")
    exposed = rows // 3 if leaks else 0
    parts = {
        "verdict": verdict,
        "reasons": [f"The decisive reason is about {column}.", f"{column} is another."],
        "obstacles": [],
        "rows_needed": None,
        "assumptions": [f"The classes are in the order {name('yes')}, no."],
        "policy": {},
        "plan": {
            "model_format": name("joblib"),
            "estimator": name("RandomForestClassifier"),
            "task": "classification",
            "release": "file",
            "label": name("income"),
            "classes": 2,
            "features": [name("age"), column],
            "ignored_columns": [name("id")],
            "sensitive": [column],
            "candidates": rows,
            "holdout": rows + 7,
            "training_size": rows,
            "adversaries": list(MEMBERSHIP),
            "references": 8,
        },
        "headlines": [
            headline("labels", membership[:1]),
            headline("scores", membership[:4]),
            headline("file", membership),
        ],
        "membership": membership,
        "attribute": [
            result(adversary, "scores")
            | {key: estimate(0.4, 0.9) for key in [*accuracies, "baseline_member_accuracy"]}
            | {"member_gain": leak(), "holdout_gain": leak() if leaks else estimate(-0.01, 0)}
            | {"column": column, "values": 7, "correct_guess": "the exact value"}
            for adversary in ("general", "imputed")
        ],
        "slices": [
            {
                "column": column,
                "value": name(value),
                "adversary": "learned",
                "candidates": int(rng.integers(rows // 9, rows // 3)),
                "holdout": int(rng.integers(rows // 9, rows // 3)),
                "advantage": leak(),
                "auc": estimate(0.5, 0.9),
                "detection": detection(0.01),
                "over_limit": leaks,
            }
            for value in ("widowed", "married")
        ],
        "small_slices": [{"column": column, "count": 3}],
        "exposure": {
            "adversary": "equations",
            "count": exposed,
            "rows": rng.permutation(rows)[: min(exposed, 1000)].tolist(),
            "false_discovery_rate": 0.05,
            "floor": 20,
            "above_every_holdout": exposed // 2,
        },
        "privacy": {
            "epsilon_lower_bound": rng.uniform(2, 5) if leaks else 0,
            "adversary": "equations",
            "delta": 0,
            "claimed_epsilon": None,
            "advantage_ceiling": None,
            "refuted": False,
        },
        "references": {"requested": 8, "used": 6, "recipe": "exact", "stability": estimate()},
        "shift": {"advantage": estimate(0, 0.01), "declared": False, "columns": []},
        "generalization": {
            "loss": "cross_entropy",
            "member_loss": estimate(0.05, 0.1),
            "holdout_loss": estimate(0.3, 0.4),
            "gap": estimate(0.2, 0.3),
            "member_accuracy": estimate(0.95, 0.98),
            "holdout_accuracy": estimate(0.8, 0.9),
            "sigma_s": None,
            "sigma_d": None,
            "histogram": {
                "edges": list(np.linspace(0, 2.3, 21)),
                "candidates": list(rng.dirichlet(np.geomspace(90, 0.1, 20))),
                "holdout": list(rng.dirichlet(np.geomspace(30, 3, 20))),
            },
        },
        "skipped": [{"adversary": "attribute_equations", "column": column, "reason": name("No.")}],
        "warnings": [{"code": "version_mismatch", "message": f"{name('forest')} is old."}],
        "provenance": {
            **{
                role: {"name": name(f"{role}.bin"), "sha256": rng.bytes(32).hex()}
                for role in ("model", "candidates", "holdout")
            },
            "versions": {"leakaudit": "one", name("library"): name("two")},
            "seed": seed,
            "request": {"label": name("income"), "sensitive": [column]},
            "queries": 16 * rows,
        },
    }
    return Report.model_validate(parts | changes)


def changed(report, **parts):
    """A copy with some fields of some parts replaced: `changed(report, plan={"holdout": 9})`."""
    data = report.model_dump()
    return Report.model_validate(data | {key: data[key] | parts[key] for key in parts})
