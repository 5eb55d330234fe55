"""The guard in front of Dagster's webserver. `test_browser.py` tries it with the real one."""

import asyncio

import pytest

from corehours.orchestration.webserver import Guard


def answer(kind, query="", **headers):
    sent = []

    async def dagster(scope, receive, send):
        await send({"status": 200})

    async def keep(message):
        sent.append(message)

    named = [(name.encode(), value.encode()) for name, value in {"host": "127.0.0.1:3000", **headers}.items()]
    scope = {"type": kind, "path": "/graphql", "query_string": query.encode(), "headers": named}
    asyncio.run(Guard(dagster, "right", 3000)(scope | ({"method": "GET"} if kind == "http" else {}), None, keep))
    return sent[0].get("status") or sent[0]["type"]


@pytest.mark.parametrize(("kind", "refusal"), [("http", 403), ("websocket", "websocket.close")])
def test_only_the_token_lets_a_request_through(kind, refusal):
    cookie = "corehours-3000=right"
    assert (
        answer(kind, authorization="token right") == answer(kind, cookie=cookie, origin="http://127.0.0.1:3000") == 200
    )
    assert answer(kind) == answer(kind, "token=wrong") == answer(kind, cookie="corehours-3000=") == refusal
    assert answer(kind, cookie=cookie, origin="http://127.0.0.1:8000") == refusal


def test_the_token_leaves_the_address_once_it_is_in_a_cookie():
    assert answer("http", "token=right") == 307
