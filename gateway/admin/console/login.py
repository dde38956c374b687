"""Who may see the console: whoever sends the token, or the cookie that signing in with it gives."""

import hashlib
import hmac
import time

from starlette.requests import Request
from starlette.responses import Response

_LIFETIME = 12 * 3600


class Gate:
    """The cookie is a signed expiry time, so it holds on every replica that has the same token."""

    def __init__(self, token: str) -> None:
        self._token = token.encode()
        # Browsers share cookies between ports, so two gateways on one host need two names.
        self._cookie = f"pgintent_{self._sign('cookie name')[:8]}"

    def is_token(self, text: str) -> bool:
        return hmac.compare_digest(text.strip().encode(), self._token)

    def admits(self, request: Request) -> bool:
        scheme, _, token = request.headers.get("authorization", "").partition(" ")
        if scheme.lower() == "bearer":
            return self.is_token(token)
        expiry, _, signature = request.cookies.get(self._cookie, "").partition(".")
        signed = hmac.compare_digest(signature.encode(), self._sign(expiry).encode())
        return signed and int(expiry) > time.time() and not _is_foreign(request)

    def sign_in(self, request: Request, response: Response) -> None:
        expiry = str(int(time.time()) + _LIFETIME)
        secure = request.headers.get("x-forwarded-proto") == "https"
        value = f"{expiry}.{self._sign(expiry)}"
        response.set_cookie(self._cookie, value, _LIFETIME, httponly=True, samesite="strict", secure=secure)

    def sign_out(self, response: Response) -> None:
        response.delete_cookie(self._cookie)

    def _sign(self, text: str) -> str:
        return hmac.new(self._token, text.encode(), hashlib.sha256).hexdigest()


def _is_foreign(request: Request) -> bool:
    """Whether a page on another port of this host sent it, which SameSite lets through."""
    if request.method != "POST":  # a link from elsewhere changes nothing, and its sender cannot read the page
        return False
    if site := request.headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = request.headers.get("origin")
    return origin is not None and origin.partition("://")[2] != request.headers.get("host")
