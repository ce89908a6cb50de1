"""What it takes to reproduce an audit."""

import platform
from functools import cache
from importlib.metadata import version

from leakaudit import __version__
from leakaudit.engine.case import Case
from leakaudit.engine.report import InputFile, Provenance
from leakaudit.engine.request import public_request
from leakaudit.engine.runtime import File
from leakaudit.models.endpoint.spec import Endpoint


def provenance(case: Case, model: object, candidates: object, holdout: object) -> Provenance:
    asked = 0 if model is None else len(case.pool)
    return Provenance(
        model=_identify(model),
        candidates=_identify(candidates),
        holdout=_identify(holdout),
        versions=case.description.versions | _versions(),
        seed=case.options.seed,
        request=public_request(case.options, model if isinstance(model, Endpoint) else None),
        queries=asked + case.model.queries,
    )


def _identify(source: object) -> InputFile:
    if isinstance(source, File):
        return InputFile(name=source.name, sha256=source.sha256)
    return InputFile()


@cache
def _versions() -> dict[str, str]:
    libraries = {name: version(name) for name in ("numpy", "pandas", "scikit-learn", "scipy")}
    return {"leakaudit": __version__, "python": platform.python_version(), **libraries}
