"""The HTTP routes. A request is held to its size, its signature and the rate, in that order, before it is parsed."""

import logging
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import AsyncExitStack, asynccontextmanager

from limits import RateLimitItemPerMinute
from limits.storage import MemoryStorage
from limits.strategies import FixedWindowRateLimiter
from starlette.applications import Starlette
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Route

from smtriage.server.door import Door
from smtriage.server.journal import log


def application(doors: Sequence[Door], requests_per_minute: int, is_healthy: Callable[[], bool]) -> Starlette:
    def health(_: Request) -> Response:
        healthy = is_healthy()
        state = {"status": "ok" if healthy else "the database is unreachable", "doors": [door.name for door in doors]}
        return JSONResponse(state, 200 if healthy else 503)

    @asynccontextmanager
    async def lifespan(_: Starlette) -> AsyncIterator[None]:
        async with AsyncExitStack() as connections:
            for door in doors:
                await connections.enter_async_context(door.connection())
            yield

    hooks = [_hook(door, requests_per_minute) for door in doors if door.secret]
    return Starlette(
        routes=[Route("/healthz", health), *hooks],
        lifespan=lifespan,
        exception_handlers={ClientDisconnect: lambda *_: Response(status_code=400)},
    )


def _hook(door: Door, requests_per_minute: int) -> Route:
    limiter, rate = FixedWindowRateLimiter(MemoryStorage()), RateLimitItemPerMinute(requests_per_minute)

    def refuse(status: int, reason: str, headers: dict[str, str] | None = None) -> Response:
        # Counted too, so that a stranger cannot fill the disk with our log.
        if limiter.hit(RateLimitItemPerMinute(10), "log", str(status)):
            log("refused", logging.WARNING, door=door.name, status=status, reason=reason)
        return PlainTextResponse(reason, status, headers)

    async def receive(request: Request) -> Response:
        body = await request.body()
        if not door.is_signed(body, request.headers):
            return refuse(401, "The signature is missing, wrong or stale.")
        # Only signed requests count, so that a stranger cannot use up the allowance.
        if not limiter.hit(rate):
            return refuse(429, f"Over the limit of {requests_per_minute} requests a minute.", {"Retry-After": "60"})
        return await door.receive(body, request.headers)

    return Route(f"/{door.name}", receive, methods=["POST"], max_body_size=door.max_body_bytes)
