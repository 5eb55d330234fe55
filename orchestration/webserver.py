"""Dagster's webserver behind a token, as a process of its own: `python -m corehours.orchestration.webserver PORT`."""

import hmac
import os
import sys
from contextlib import suppress
from urllib.parse import urlsplit

import uvicorn
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from corehours.assets import internals

HOST = "127.0.0.1"
TOKEN = "COREHOURS_UI_TOKEN"  # in the environment, which other accounts cannot read; empty for none
REFUSAL = "Open the address that `corehours ui` printed, with its token.\n"


class Guard:
    """Lets a request through if it has the token in its address, in a header, or in the cookie that the address set."""

    def __init__(self, app: ASGIApp, token: str, port: int) -> None:
        self.app, self.token, self.cookie = app, token, f"corehours-{port}"

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self.app(scope, receive, send)
        elif answer := self._answer(HTTPConnection(scope)):
            if scope["type"] == "websocket":
                await send({"type": "websocket.close"})  # before it is accepted, this is a 403
            else:
                await answer(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """None if it is for Dagster to answer."""
        if self._is_token(request.query_params.get("token")):
            if request.scope.get("method") != "GET":
                return None
            onwards = RedirectResponse(str(request.url.remove_query_params("token")))
            onwards.set_cookie(self.cookie, self.token, httponly=True, samesite="strict")
            return onwards
        if self._is_token(request.headers.get("authorization", "").removeprefix("token ")):
            return None
        # A browser sends the cookie for a page on any other port of this machine, too.
        origin = request.headers.get("origin")
        is_own_page = origin is None or urlsplit(origin).netloc == request.headers.get("host")
        if is_own_page and self._is_token(request.cookies.get(self.cookie)):
            return None
        return PlainTextResponse(REFUSAL, 403)

    def _is_token(self, given: str | None) -> bool:
        return hmac.compare_digest((given or "").encode(errors="replace"), self.token.encode())


def main() -> None:
    port, token = int(sys.argv[1]), os.environ.pop(TOKEN)
    with internals.web_app("corehours.orchestration.definitions") as app:
        uvicorn.run(Guard(app, token, port) if token else app, host=HOST, port=port, log_level="warning")


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main()
