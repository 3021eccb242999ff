"""What a gateway's adapter is."""

import socket
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from typing import Any, Literal, Protocol

from attrs import frozen

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.lifecycle.tokenizer import Tokenizer
from trajspec_conformance.wire.capabilities import Capabilities

try:
    from aiohttp import web
except ModuleNotFoundError:
    raise CannotJudge("checking a gateway needs aiohttp; install trajspec with its extra `slime`") from None


@frozen(kw_only=True)
class Site:
    """Where a gateway serves, and what it serves with."""

    listener: socket.socket
    backend_url: str  # Of the router.
    worker_url: str  # Of the sglang server behind it, for a gateway that is deployed without a router.
    tokenizer: Tokenizer
    handler_cancellation: bool
    before_reply: Callable[[], Awaitable[None]]  # With `held_replies`: await it before a reply's first byte.


class RunningGateway(Protocol):
    """Arguments are plain JSON under the trace's names, and one that a line leaves out is not passed."""

    def open_session(self, sid: str, **options: Any) -> None:
        """Takes `sampling_defaults` and `max_context_tokens`. Raises to reject the call."""

    async def finish_session(self, sid: str, **request: Any) -> Sequence[Mapping[str, object]]:
        """Takes `base_sample`, `reward`, `extra_metadata` and `wait_timeout`. Each sample has a `response`."""

    async def drop_session(self, sid: str, **options: Any) -> None:
        """Takes `wait_timeout`."""


class GatewayAdapter(Protocol):
    @property
    def capabilities(self) -> Capabilities: ...

    @property
    def dialect(self) -> Literal["openai", "anthropic"]: ...

    def serve(self, site: Site, **options: Any) -> AbstractAsyncContextManager[RunningGateway]:
        """A fresh gateway, serving on the running loop. Takes `max_turns_per_sid` and `fork_threshold_tokens`."""


@asynccontextmanager
async def serving(app: web.Application, site: Site) -> AsyncIterator[None]:
    """Serve a gateway that is an aiohttp application."""
    app.on_response_prepare.append(lambda *_: site.before_reply())
    runner = web.AppRunner(app, handler_cancellation=site.handler_cancellation, access_log=None)
    await runner.setup()
    try:
        await web.SockSite(runner, site.listener).start()
        yield
    finally:
        await runner.cleanup()
