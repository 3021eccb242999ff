"""A stand-in for sglang-router 0.3.2, with one worker. It passes on generations and hang-ups, and no abort."""

from collections.abc import Callable
from contextlib import suppress
from typing import Annotated

import msgspec
from aiohttp import web

from trajspec_conformance.lifecycle.rig.backend import MAX_REQUEST_BYTES, Backend, healthy, list_models
from trajspec_conformance.trace.schedule import REFUSED_BY_ROUTER


class _SamplingParams(msgspec.Struct):
    max_new_tokens: Annotated[int, msgspec.Meta(ge=0, lt=2**32)] | None = None
    top_k: int | None = None
    temperature: float | None = None
    top_p: float | None = None
    min_p: float | None = None
    stop: str | list[str] | None = None
    skip_special_tokens: bool | None = None
    no_stop_trim: bool | None = None


class _Generation(msgspec.Struct):
    """The real one reads a request into types like these, and passes on none that does not fit."""

    rid: str | None = None
    input_ids: list[int] | None = None
    sampling_params: _SamplingParams | None = None
    return_logprob: bool | None = None
    stream: bool = False


class Router:
    def __init__(self, worker: Backend, worker_url: str, complain: Callable[[str], None]) -> None:
        self._worker, self._worker_url, self._complain = worker, worker_url, complain
        self._refused: dict[str, None] = {}

    def app(self) -> web.Application:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.add_routes([web.post("/generate", self._generate), web.post("/abort_request", self._refuse)])
        app.add_routes([web.get("/workers", self._list_workers), web.get("/v1/models", list_models)])
        app.add_routes(
            [web.get(f"/{name}", healthy) for name in ("health", "health_generate", "liveness", "readiness")]
        )
        return app

    def take_lost_aborts(self) -> list[str]:
        """The requests for which it has refused an abort since it was last asked, and that nothing else has stopped."""
        refused, self._refused = self._refused, {}
        return [request for request in refused if self._worker.is_generating_for(request)]

    async def _generate(self, request: web.Request) -> web.Response:
        if request.content_type != "application/json":
            return self._rejection(415, "the content type has to be application/json")
        try:
            msgspec.json.decode(await request.read(), type=_Generation)
        except msgspec.DecodeError as error:
            return self._rejection(422 if isinstance(error, msgspec.ValidationError) else 400, str(error))
        return await self._worker.generate(request)

    def _rejection(self, status: int, reason: str) -> web.Response:
        self._complain(f"the router answers /generate with {status}: {reason}")
        return web.Response(status=status, text=reason)

    async def _refuse(self, request: web.Request) -> web.Response:
        with suppress(ValueError, AttributeError):  # The real one does not even read the body.
            self._refused |= dict.fromkeys(self._worker.named_by(await request.json()))
        return web.Response(status=REFUSED_BY_ROUTER)

    async def _list_workers(self, _: web.Request) -> web.Response:
        worker = {
            "id": "00000000-0000-4000-8000-000000000000",
            "url": self._worker_url,
            "model_id": "unknown",
            "priority": 50,
            "cost": 1.0,
            "worker_type": "regular",
            "is_healthy": True,
            "load": 0,
            "connection_mode": "HTTP",
            "disable_health_check": True,
        }
        stats = {"prefill_count": 0, "decode_count": 0, "regular_count": 1}
        return web.json_response({"workers": [worker], "total": 1, "stats": stats})
