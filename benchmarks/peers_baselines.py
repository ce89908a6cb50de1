"""LiRA and RMIA as published, with many references and none of leakaudit's code."""

import numpy as np
from joblib import Parallel, delayed
from scipy.special import logit
from scipy.stats import norm
from sklearn.base import clone, is_classifier


def published_attacks(model, rows, labels, references):
    """The scores of LiRA's four variants, and of RMIA."""
    rng = np.random.default_rng(0)
    halves = [rng.permutation(len(rows)) < len(rows) // 2 for _ in range(references // 2)]
    inside = np.array([side for half in halves for side in (half, ~half)])
    trained = np.array(
        Parallel(n_jobs=-1)(
            delayed(_reference)(clone(model), rows, labels, chosen, seed)
            for seed, chosen in enumerate(inside, start=1)
        )
    )
    audited = _fit(model, rows, labels)
    if is_classifier(model):
        likelihoods = audited + 1e-12, trained + 1e-12
        signals = (logit(fit.clip(1e-12, 1 - 1e-12)) for fit in (audited, trained))
    else:
        typical = trained[~inside].mean()
        likelihoods = np.exp(-audited / typical), np.exp(-trained / typical)
        signals = (-np.log(fit + 1e-12) for fit in (audited, trained))
    return list(_lira(*signals, inside)), likelihoods[0] / likelihoods[1].mean(axis=0)


def _reference(model, rows, labels, inside, seed):
    model.set_params(**{name: seed for name in model.get_params() if name.endswith("random_state")})
    return _fit(model.fit(rows[inside], labels[inside]), rows, labels)


def _fit(model, rows, labels):
    """The label's probability, or the size of a regressor's error."""
    if is_classifier(model):
        return (model.predict_proba(rows) * (labels[:, None] == model.classes_)).sum(axis=1)
    return np.abs(model.predict(rows) - labels)


def _lira(audited, trained, inside):
    """Online and offline, each with a variance for every row and with one for all."""
    means = [trained.mean(axis=0, where=side) for side in (inside, ~inside)]
    own = [trained.std(axis=0, where=side) + 1e-6 for side in (inside, ~inside)]
    for spreads in (own, [np.sqrt(np.mean(spread**2)) for spread in own]):
        within, without = map(norm(0, 1).logpdf, (audited - np.array(means)) / np.vstack(spreads))
        yield within - without - np.log(spreads[0] / spreads[1])
        yield (audited - means[1]) / spreads[1]
