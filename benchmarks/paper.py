"""Reruns the experiments of Yeom et al. through leakaudit's adversaries, and draws the plots.

python -m benchmarks.paper [--quick] [--plots FOLDER]
"""

import argparse
import warnings
from pathlib import Path

from sklearn.exceptions import ConvergenceWarning

from benchmarks import paper_beyond, paper_overfitting, paper_plots
from benchmarks.common import markdown_table, public_table
from leakaudit.core.results import Estimate

SOURCES = ("theory", "protocol", "audit")


def show(title, rows):
    def cell(figure):
        if isinstance(figure, Estimate):
            return f"{figure.value:.3f} ({figure.low:.3f} to {figure.high:.3f})"
        return figure

    rows = list(rows)
    table = markdown_table([{name: cell(figure) for name, figure in row.items()} for row in rows])
    print(f"## {title}\n\n{table}\n", flush=True)
    return rows


def by_setting(setting, results):
    """A column for each setting, and a row for each adversary and source."""
    names = dict.fromkeys(key[1] for key in results[0] if isinstance(key, tuple))
    headers = [f"{setting} {each['setting']}" for each in results]

    def row(adversary, source, cells):
        return {"adversary": adversary, "source": source, **dict(zip(headers, cells, strict=True))}

    yield row("", "σD / σS", [f"{each['r']:.2f}" for each in results])
    for name in names:
        for source in SOURCES:
            if (source, name) in results[0]:
                yield row(name, source, [each[source, name] for each in results])


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--quick", action="store_true", help="a smoke run, too small to believe")
    parser.add_argument("--plots", type=Path, default=Path("build/plots"), help="where to draw")
    options = parser.parse_args()
    warnings.simplefilter("ignore", ConvergenceWarning)  # the networks train for a fixed time

    def size(full, quick):
        return quick if options.quick else full

    table, splits, audits = public_table("eyedata"), size(100, 4), size(20, 1)
    eyedata = [
        paper_overfitting.eyedata(table, alpha).run(splits, audits)
        for alpha in size((5, 10, 20, 50, 100, 1000), (5, 100))
    ]
    show(f"Eyedata: {splits} splits, {audits} of them audited", by_setting("alpha", eyedata))
    table, splits, audits = public_table("iwpc"), size(30, 2), size(10, 1)
    iwpc = [paper_overfitting.iwpc(table, depth).run(splits, audits) for depth in (10, 15, 20)]
    show(f"IWPC: {splits} splits, {audits} of them audited", by_setting("depth", iwpc))

    collusion = show("Collusion on MNIST", paper_beyond.collusion(size(2500, 300)))
    robustness = show(
        "Adversarial training on MNIST",
        paper_beyond.robustness(size(1000, 100), size((0, 0.05, 0.1), (0, 0.1)), size(60, 20)),
    )
    show("The search against the exact attack", paper_beyond.search_against_exact())
    forests = size(["adult-forest", "letter-forest", "digits-forest"], ["digits-forest"])
    show("Labels alone, at 1% false positives", paper_beyond.labels_only(forests))
    show("The bound on ε", paper_beyond.randomised_response(size(400, 20)))

    plots = {
        "membership": paper_plots.membership({"Eyedata, ridge": eyedata, "IWPC, tree": iwpc}),
        "attributes": paper_plots.attributes(
            iwpc, ["vkorc1", "cyp2c9"], paper_overfitting.ATTRIBUTE
        ),
        "beyond": paper_plots.beyond(collusion, robustness),
    }
    options.plots.mkdir(parents=True, exist_ok=True)
    for name, figure in plots.items():
        paper_plots.save(figure, options.plots / f"paper-{name}.svg")
    print(f"Plots are in {options.plots}.")


if __name__ == "__main__":
    main()
