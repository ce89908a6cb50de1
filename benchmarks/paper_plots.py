"""The plots of docs/adversaries.md."""

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from leakaudit.core import theory

COLOURS = ["#0072b2", "#d55e00", "#009e73"]
RATIO = "Overfitting, σD / σS"


def membership(experiments):
    figure, panels = _panels(len(experiments))
    ratios = np.linspace(1, 5.3, 100)
    curves = {
        "threshold": theory.threshold_advantage,
        "threshold_train_only": theory.train_only_advantage,
    }
    for axes, (title, results) in zip(panels, experiments.items(), strict=True):
        for colour, (name, curve) in zip(COLOURS, curves.items(), strict=False):
            axes.plot(ratios, [curve(1, r) for r in ratios], color=colour, label=name)
            _measured(axes, results, name, colour)
        axes.set(title=title, xlabel=RATIO)
    return _finish(figure, sources=True)


def attributes(results, columns, adversaries):
    figure, panels = _panels(len(columns))
    for axes, column in zip(panels, columns, strict=True):
        for colour, name in zip(COLOURS, adversaries, strict=True):
            predicted = [each.get(("theory", f"{name}, {column}"), np.nan) for each in results]
            axes.plot([each["r"] for each in results], predicted, color=colour, label=name)
            _measured(axes, results, f"{name}, {column}", colour)
        axes.set(title=f"IWPC, {column}", xlabel=RATIO)
    return _finish(figure, sources=True)


def beyond(collusion, robustness):
    figure, (left, right) = _panels(2)
    for axes, results, across, names in [
        (left, collusion, "network", {"bounded_loss": COLOURS[0], "colluding": COLOURS[1]}),
        (right, robustness, "radius", {"bounded_loss": COLOURS[0], "robust": COLOURS[2]}),
    ]:
        for offset, (name, colour) in zip((-0.18, 0.18), names.items(), strict=True):
            values, lows, highs = np.transpose(
                [(each[name].value, each[name].low, each[name].high) for each in results]
            )
            places, errors = np.arange(len(results)) + offset, [values - lows, highs - values]
            axes.bar(places, values, 0.36, yerr=errors, color=colour, label=name)
        axes.set_xticks(
            range(len(results)), [each[across].replace(", ", ",\n") for each in results]
        )
    left.set(title="MNIST, three keys")
    right.set(title="MNIST, adversarial training", xlabel="L∞ radius of training and attack")
    return _finish(figure, sources=False)


def save(figure, path):
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "leakaudit"}):
        figure.savefig(path, metadata={"Date": None})


def _panels(count):
    figure = Figure(figsize=(9, 4.2), layout="constrained")
    return figure, figure.subplots(1, count, sharey=True)


def _measured(axes, results, name, colour):
    ratios = [each["r"] for each in results]
    for source, marker in ("protocol", "o"), ("audit", "x"):
        axes.plot(ratios, [each[source, name] for each in results], marker, color=colour)


def _finish(figure, *, sources):
    first = figure.axes[0]
    first.set_ylabel("Advantage")
    if sources:
        for style, label in ("-", "theory"), ("o", "the paper's protocol"), ("x", "an audit"):
            first.plot([], [], style, color="0.3", label=label)
    entries = {}
    for axes in figure.axes:
        axes.spines[["top", "right"]].set_visible(False)
        handles, labels = axes.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    columns = len(entries) if len(entries) < 6 else 3
    figure.legend(
        entries.values(), entries, loc="outside lower center", ncols=columns, frameon=False
    )
    return figure
