"""`leakaudit audit`: its options."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from leakaudit.cli.exits import FOR_VERDICT

Names = list[str] | None


def _table(meaning: str) -> Any:
    return Option(exists=True, dir_okay=False, metavar="FILE", help=meaning)


def audit(
    candidates: Annotated[Path, _table("The rows that the model was trained on.")],
    holdout: Annotated[Path, _table("Rows from the same population that it never saw.")],
    model: Annotated[
        str | None, typer.Argument(metavar="MODEL_OR_URL", help="A model file or an endpoint.")
    ] = None,
    label: Annotated[str | None, Option(metavar="COLUMN", help="What the model predicts.")] = None,
    sensitive: Annotated[
        Names, Option(metavar="COLUMN", help="A column to try to infer. Repeatable.")
    ] = None,
    adversary: Annotated[Names, Option(metavar="NAME", help="Run only these. Repeatable.")] = None,
    release: Annotated[
        str | None, Option(metavar="labels|scores|file", help="The most you will hand out.")
    ] = None,
    max_advantage: Annotated[
        float | None, Option(help="The limit on advantage.", show_default="0.1")
    ] = None,
    max_tpr: Annotated[
        float | None,
        Option(help="The limit on members found at 1% false positives.", show_default="0.05"),
    ] = None,
    prediction: Annotated[
        Names, Option(metavar="COLUMN", help="Saved predictions, in place of a model. Repeatable.")
    ] = None,
    protocol: Annotated[
        str | None, Option(metavar="NAME", help="The endpoint's protocol.", show_default="mlflow")
    ] = None,
    header_env: Annotated[
        Names,
        Option(metavar="NAME=VARIABLE", help="Send the endpoint a header, read from a variable."),
    ] = None,
    request: Annotated[Path | None, _table("JSON with any field of an audit request.")] = None,
    setting: Annotated[
        Names,
        Option(
            "--set", metavar="FIELD=VALUE", help="One field, such as table.decimal=, or seed=1."
        ),
    ] = None,
    server: Annotated[
        str | None, Option(metavar="URL", help="Audit on this service, with LEAKAUDIT_API_KEY.")
    ] = None,
    out: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Save the report as .json, .html or .md, or records as .csv."),
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Show the plan, and ask the model nothing.")
    ] = False,
    trust_models: Annotated[
        bool,
        Option(
            "--trust-models",
            envvar="LEAKAUDIT_TRUST_MODELS",
            help="Open a pickle even where it cannot be confined.",
        ),
    ] = False,
) -> None:
    """Audit a model. Exit status: 0 pass, 1 fail, 2 error, 3 inconclusive."""
    # Before numpy loads: an audit runs one thread a core, and more would only contend.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    is_url = model is not None and model.lower().startswith(("http://", "https://"))
    if model and not is_url and (dry_run or not server):
        from leakaudit.models.sandbox import warm

        warm()  # its imports then overlap with ours

    from leakaudit.cli import commission, running

    job = commission.commission(
        model=None if is_url or model is None else Path(model),
        tables=(candidates, holdout),
        request=request,
        settings=setting or [],
        fields={
            "label": label,
            "sensitive": sensitive,
            "adversaries": adversary,
            "release": release,
            "predictions": prediction,
            "policy": {"max_advantage": max_advantage, "max_tpr": max_tpr},
            "endpoint": {
                "url": model if is_url else None,
                "protocol": protocol,
                "headers": commission.headers_from_environment(header_env or []),
            },
        },
    )
    if dry_run:
        running.preview(job, trust=trust_models)
        return
    verdict = running.run(job, server=server, outputs=out or [], trust=trust_models)
    raise typer.Exit(FOR_VERDICT[verdict])
