"""Advantage against overfitting on the paper's two regression tables.

The paper's protocol hands its adversaries σS and σD: the error of a fit to the whole table, and
its cross-validated error. An audit must estimate both from the rows that it is not judging. Each
experiment runs the adversaries' rules the paper's way, and then an ordinary audit.
"""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import KFold, cross_val_predict, train_test_split
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor

import leakaudit
from leakaudit.core import attribute, theory
from leakaudit.core.adversaries import (
    general,
    multi_query_reduction,
    threshold,
    threshold_train_only,
    uniform_reduction,
)

MEMBERSHIP = ["threshold", "threshold_train_only"]
ATTRIBUTE = ["general", "uniform_reduction", "multi_query_reduction"]


@dataclass(frozen=True)
class Experiment:
    setting: int
    recipe: BaseEstimator
    rows: pd.DataFrame
    targets: np.ndarray
    folds: int
    sensitive: dict[str, list[str]]

    def run(self, splits, audits):
        """Mean advantages by (source, adversary), and σD/σS as `r`."""
        whole = clone(self.recipe).fit(self.rows, self.targets).predict(self.rows)
        crossed = cross_val_predict(
            self.recipe,
            self.rows.to_numpy(),
            self.targets,
            cv=KFold(self.folds, shuffle=True, random_state=0),
        )
        sigmas = [np.sqrt(np.mean((fit - self.targets) ** 2)) for fit in (whole, crossed)]
        results = []
        for seed in range(splits):
            inside, _ = train_test_split(np.arange(len(self.rows)), random_state=seed)
            members = np.isin(np.arange(len(self.rows)), inside)
            model = clone(self.recipe).fit(self.rows.iloc[inside], self.targets[inside])
            results.append(self._by_protocol(model, members, sigmas, seed))
            if seed < audits:
                results[-1] |= self._by_audit(model, members)
        return {
            "setting": self.setting,
            "r": sigmas[1] / sigmas[0],
            ("theory", "threshold"): theory.threshold_advantage(*sigmas),
            ("theory", "threshold_train_only"): theory.train_only_advantage(*sigmas),
            **pd.DataFrame(results).mean(),
        }

    def _by_protocol(self, model, members, sigmas, seed):
        def gap(outcomes):
            return outcomes[members].mean() - outcomes[~members].mean()

        answers, variance = model.predict(self.rows), sigmas[0] ** 2
        errors = np.abs(answers - self.targets)
        accepted = gap(threshold_train_only.accepts(errors**2, variance))
        found = {
            ("protocol", "threshold"): gap(threshold.accepts(errors, *sigmas)),
            ("protocol", "threshold_train_only"): accepted,
        }
        for name, columns in self.sensitive.items():
            hidden = attribute.describe(name, self.rows[columns])
            values = range(len(hidden.values))
            variants = np.column_stack(
                [model.predict(hidden.substitute(self.rows, v)) for v in values]
            )
            losses = (variants - self.targets[:, None]) ** 2
            plausible = threshold_train_only.accepts(losses, variance)
            guesses = [
                (general.gaussian_fit(losses, variance) + np.log(hidden.prior)).argmax(axis=1),
                uniform_reduction.choose(plausible, np.random.default_rng(seed)),
                multi_query_reduction.choose(plausible, hidden.prior),
            ]
            for adversary, guess in zip(ATTRIBUTE, guesses, strict=True):
                found["protocol", f"{adversary}, {name}"] = gap(guess == hidden.truth)
            found["theory", f"uniform_reduction, {name}"] = accepted / len(values)
            found["theory", f"general, {name}"] = theory.attribute_advantage(
                variants - answers[:, None], hidden.truth, hidden.prior, *sigmas
            )
        return found

    def _by_audit(self, model, members):
        report = leakaudit.audit(
            model,
            (self.rows[members], self.targets[members]),
            (self.rows[~members], self.targets[~members]),
            adversaries=MEMBERSHIP + (ATTRIBUTE if self.sensitive else []),
            sensitive=[{"name": name, "columns": group} for name, group in self.sensitive.items()],
            cores=1,
        )
        return {
            ("audit", found.adversary): found.advantage.value for found in report.membership
        } | {
            ("audit", f"{found.adversary}, {found.column}"): found.advantage.value
            for found in report.attribute
        }


def eyedata(table, alpha):
    table = StandardScaler().set_output(transform="pandas").fit_transform(table)
    targets = table.pop("y").to_numpy()
    return Experiment(alpha, Ridge(alpha), table, targets, len(table), {})


def iwpc(table, depth):
    rows = pd.get_dummies(
        table.drop(columns="dose"), columns=["race", "cyp2c9", "vkorc1"], dtype=int
    )
    genes = {gene: list(rows.filter(like=gene)) for gene in ("vkorc1", "cyp2c9")}
    tree = DecisionTreeRegressor(max_depth=depth, random_state=0)
    return Experiment(depth, tree, rows, table["dose"].to_numpy(), 20, genes)
