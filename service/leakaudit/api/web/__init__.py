"""The pages. They hold no data: their scripts call /v1 with the key that the user signs in with.

No cookie is ever set, so another site has nothing to ride on. Every address is relative, so the
pages work under any path prefix.
"""

from collections.abc import Callable
from functools import cache

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from jinja2 import Environment, PackageLoader

from leakaudit.api.web import reference
from leakaudit.engine.request import Policy
from leakaudit.report import STYLE_SOURCE

_PAGES = {"/": "audits", "/new": "new", "/audit": "audit", "/uploads": "uploads", "/docs": "docs"}
_HEADERS = {
    "Cache-Control": "no-cache",
    "Content-Security-Policy": (
        f"default-src 'none'; script-src 'self'; style-src 'self' {STYLE_SOURCE}; img-src 'self'; "
        "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
        "require-trusted-types-for 'script'"
    ),
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def install(app: FastAPI) -> None:
    templates = Environment(
        loader=PackageLoader(__name__), autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    templates.globals.update(spec=app.openapi, reference=reference, policy=Policy())

    files = StaticFiles(packages=[(__name__, "static"), ("leakaudit.report", "static")])

    def page(name: str) -> Callable[[], HTMLResponse]:
        text = cache(lambda: templates.get_template(f"{name}.html").render(script=name))
        return lambda: HTMLResponse(text(), headers=_HEADERS)

    for path, name in _PAGES.items():
        app.add_api_route(path, page(name), name=name, include_in_schema=False)

    # A route, because a mount loses its way behind a proxy that strips the path prefix.
    @app.get("/static/{name}", include_in_schema=False)
    async def static(name: str, request: Request) -> Response:
        response = await files.get_response(name, request.scope)
        response.headers.update(_HEADERS)
        return response
