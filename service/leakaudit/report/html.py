"""The report as one page that needs no script, font or network."""

import hashlib
import json
from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from leakaudit.core import wording
from leakaudit.engine.report import Report
from leakaudit.report import charts, summary, text
from leakaudit.report.advice import advise

_STYLE = "".join(
    files("leakaudit.report").joinpath("static", name).read_text(encoding="utf-8")
    for name in ("theme.css", "report.css")
)
STYLE_SOURCE = f"'sha256-{b64encode(hashlib.sha256(_STYLE.encode()).digest()).decode()}'"
"""How a content security policy names the page's one style sheet."""
CONTENT_SECURITY_POLICY = (
    f"default-src 'none'; style-src {STYLE_SOURCE}; base-uri 'none'; form-action 'none'"
)


def _printable(value: object) -> object:
    is_text = isinstance(value, str) and not isinstance(value, Markup)
    return wording.printable(str(value)) if is_text else value


def _prose(sentence: str) -> Markup:
    pieces = text.FIELD.split(wording.printable(sentence))
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(each) if n % 2 else each for n, each in enumerate(pieces))


_TEMPLATES = Environment(
    loader=PackageLoader("leakaudit.report"),
    autoescape=True,
    finalize=_printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.globals.update(charts=charts, summary=summary)
_TEMPLATES.filters.update(
    counted=wording.counted,
    named=text.named,
    number=wording.number,
    percent=wording.percent,
    percent_range=wording.percent_range,
    prose=_prose,
    setting=wording.setting,
)


def render_html(report: Report) -> str:
    return _TEMPLATES.get_template("report.html").render(
        dict(report),
        report=report,
        known=summary.membership_known(report),
        steps=advise(report),
        request=json.dumps(report.provenance.request, ensure_ascii=False),
        style=Markup(_STYLE),
        security_policy=CONTENT_SECURITY_POLICY,
    )
