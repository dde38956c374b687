"""The console's addresses. Each page is a function from a form's fields to a template's values."""

import dataclasses
from collections.abc import Awaitable, Callable
from pathlib import Path
from urllib.parse import parse_qsl

import jinja2
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, RedirectResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from gateway.admin.console import pages
from gateway.admin.console.context import Context, Fields, Values
from gateway.admin.console.login import Gate
from gateway.errors import UserError
from gateway.rewrite.wording import rounded_down

Page = Callable[[Context, Fields], Awaitable[Values]]

_MAX_FORM_BYTES = 2**20
_HEADERS = {
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'self'; img-src data:; form-action 'self'; base-uri 'none'; "
        "frame-ancestors 'none'"
    ),
    "Cache-Control": "no-store",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}
_TEMPLATES = jinja2.Environment(
    loader=jinja2.FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_TEMPLATES.filters["clock"] = lambda time: f"{time[:10]} {time[11:19]}"
_TEMPLATES.filters["rounded_down"] = rounded_down


def console_routes(context: Context, token: str) -> list[BaseRoute]:
    gate = Gate(token)

    def page(path: str, template: str, values: Page, *methods: str) -> Route:
        async def respond(request: Request) -> Response:
            if not gate.admits(request):
                return _render("login", {"wrong": False}, 401)
            try:
                fields = await _fields(request)
                if any("\0" in text for text in fields.values()):
                    raise UserError("Postgres takes no NUL character in a name or a query")
                return _render(template, await values(context, fields))
            except UserError as error:
                return _render("problem", {"problem": error}, 400)

        return Route(path, respond, methods=list(methods))

    async def login(request: Request) -> Response:
        if not gate.is_token((await _fields(request)).get("token", "")):
            return _render("login", {"wrong": True}, 401)
        response = RedirectResponse("./", 303)
        gate.sign_in(request, response)
        return response

    async def logout(_: Request) -> Response:
        response = RedirectResponse("./", 303)
        gate.sign_out(response)
        return response

    async def recent(request: Request) -> Response:
        if not gate.admits(request):
            raise HTTPException(
                401, "send the header Authorization: Bearer TOKEN", {"WWW-Authenticate": "Bearer"}
            )
        activity, _ = await pages.current_activity(context)
        return JSONResponse([dataclasses.asdict(seen) for seen in activity.recent()], headers=_HEADERS)

    return [
        page("/", "activity", pages.activity, "GET"),
        page("/try", "try", pages.attempt, "GET", "POST"),
        page("/policies", "policies", pages.policies, "GET"),
        page("/rule", "rule", pages.rule, "POST"),
        Route("/api/activity", recent),
        Route("/login", login, methods=["POST"]),
        Route("/logout", logout, methods=["POST"]),
        Mount("/static", StaticFiles(directory=Path(__file__).with_name("static"))),
    ]


def _render(template: str, values: Values, status: int = 200) -> Response:
    return HTMLResponse(_TEMPLATES.get_template(f"{template}.html").render(values), status, _HEADERS)


async def _fields(request: Request) -> Fields:
    if request.method != "POST":  # a link may fill in the Try page, but not spend tokens by running it
        return {**request.query_params, "edit": "1"}
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > _MAX_FORM_BYTES:
            raise HTTPException(413, f"the console takes up to {_MAX_FORM_BYTES >> 20} MB")
    return dict(parse_qsl(body.decode(errors="replace")))
