"""Assembles the web app, with its security middleware and error pages."""

from importlib import metadata

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, RedirectResponse
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sona_assets import limits
from sona_assets.errors import SonaError
from sona_assets.reporting.pages import render_page
from sona_assets.storage.home import Home
from sona_assets.web import (
    api_routes,
    checklist_routes,
    comparison_routes,
    new_text_routes,
    page_routes,
    search_routes,
    upload_routes,
)
from sona_assets.web.security_policies import DEFAULT_POLICY


class SecurityMiddleware:
    """Limits the request size, refuses cross-site POST requests, and forbids scripts by default."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers.setdefault("Content-Security-Policy", DEFAULT_POLICY)
                headers["X-Content-Type-Options"] = "nosniff"
            await send(message)

        limit = limits.MAX_UPLOAD_BYTES if _is_upload_path(scope) else limits.MAX_REQUEST_BYTES
        app: ASGIApp = RequestBodyLimitMiddleware(self._app, limit)
        if scope["type"] == "http":
            request = Request(scope)
            content_length = request.headers.get("content-length", "")
            if request.method == "POST" and _is_cross_site(request.headers):
                app = JSONResponse({"detail": "Requests from other sites are refused."}, 403)
            # RequestBodyLimitMiddleware would replace the app's error page with plain text.
            elif content_length.isdecimal() and int(content_length) > limit:
                app = await run_in_threadpool(_handle_error, request, HTTPException(413))
        await app(scope, receive, send_with_policy)


def _is_upload_path(scope: Scope) -> bool:
    return scope.get("path") == f"{scope.get('root_path', '')}/upload"


def _is_cross_site(headers: Headers) -> bool:
    """Return whether a browser's `headers` name another site. Other clients send neither header."""
    if fetch_site := headers.get("sec-fetch-site"):  # unlike Origin, this header is valid behind a proxy
        return fetch_site not in ("none", "same-origin")
    return "origin" in headers and headers["origin"].partition("://")[2] != headers.get("host")


def create_app(home: Home) -> FastAPI:
    # FastAPI's own documentation pages load from a CDN, so only /openapi.json is served.
    app = FastAPI(title="sona", version=metadata.version("sona"), docs_url=None, redoc_url=None)
    app.state.home = home
    app.include_router(api_routes.router)
    app.add_api_route("/health", api_routes.get_health, include_in_schema=False)
    app.include_router(upload_routes.router)
    for router in (
        page_routes.router,
        search_routes.router,
        comparison_routes.router,
        checklist_routes.router,
        new_text_routes.router,
    ):
        app.include_router(router)
        app.include_router(router, prefix="/uploads/{upload}")
    app.include_router(api_routes.router, prefix="/uploads/{upload}", include_in_schema=False)
    for error_type in (SonaError, HTTPException, RequestValidationError):
        app.add_exception_handler(error_type, _handle_error)
    app.add_middleware(SecurityMiddleware)
    app.add_middleware(TrustedHostMiddleware, allowed_hosts=["127.0.0.1", "localhost"])
    return app


def _handle_error(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        status, message = error.status_code, error.detail
    # FastAPI's default error body would echo the whole input.
    elif isinstance(error, RequestValidationError):
        first_error = error.errors()[0]
        status, message = 422, f"{'.'.join(map(str, first_error['loc']))}: {first_error['msg']}"
    else:
        status, message = 422 if request.method == "POST" else 503, str(error)
    if status == 413:
        if _is_upload_path(request.scope):
            return upload_routes.render_oversize_error(request)
        message = f"The request is larger than the limit of {limits.MAX_REQUEST_BYTES // limits.MB} MB."
    if "/api/" in request.url.path:
        return JSONResponse({"detail": message}, status)
    root = f"{request.scope.get('root_path', '')}/"
    if (
        status == 503
        and (upload := request.path_params.get("upload"))
        and not request.url.path.endswith("/status")
    ):
        # The upload's status page explains why it has no results.
        return RedirectResponse(f"{root}uploads/{upload}/status", 303)
    return HTMLResponse(render_page("error.html", root=root, is_served=True, message=message), status)
