"""Signing in with a team's token, and out again."""

import re

from fastapi import Request, Response

from ttsjudge.app.routes.common import ServiceDep
from ttsjudge.app.web.guard import COOKIE, Form, page, page_router, see
from ttsjudge.store.tokens import SESSION_SECONDS

router = page_router()
_OWN_PATH = re.compile(r"/(?![/\\])[!-~]*")
"""Browsers take `//host` and `/\\host` for another site, and drop tabs and line breaks before they look."""


@router.post("/sign-in")
def sign_in(service: ServiceDep, form: Form, request: Request) -> Response:
    back = form["back"] if _OWN_PATH.fullmatch(form.get("back", "")) else "/"
    secret = service.store.tokens.open_session(form.get("token", "").strip())
    if secret is None:
        return page("sign_in", None, 401, back=back, refused=True)
    # Behind a proxy that ends TLS, only the browser's Origin tells of https.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response = see(back)
    response.set_cookie(COOKIE, secret, SESSION_SECONDS, secure=secure, httponly=True, samesite="lax")
    return response


@router.get("/sign-in")
def after_refusal() -> Response:
    """A refused token leaves this address in the browser's bar."""
    return see("/")


@router.post("/sign-out")
def sign_out(service: ServiceDep, request: Request) -> Response:
    service.store.tokens.close_session(request.cookies.get(COOKIE, ""))
    response = see("/")
    response.delete_cookie(COOKIE)
    return response
