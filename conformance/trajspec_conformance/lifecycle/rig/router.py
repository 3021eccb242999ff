"""A stand-in for sglang-router 0.3.2, with one worker. It passes on generations and hang-ups, and no abort."""

from contextlib import suppress

from aiohttp import web

from trajspec_conformance.lifecycle.rig.backend import MAX_REQUEST_BYTES, Backend, healthy
from trajspec_conformance.trace.schedule import REFUSED_BY_ROUTER


class Router:
    def __init__(self, worker: Backend, worker_url: str) -> None:
        self._worker, self._worker_url = worker, worker_url
        self._refused: dict[str, None] = {}

    def app(self) -> web.Application:
        app = web.Application(client_max_size=MAX_REQUEST_BYTES)
        app.add_routes([web.post("/generate", self._worker.generate), web.post("/abort_request", self._refuse)])
        app.add_routes([web.get("/workers", self._list_workers), web.get("/health", healthy)])
        return app

    def take_lost_aborts(self) -> list[str]:
        """The requests for which it has refused an abort since it was last asked, and that nothing else has stopped."""
        refused, self._refused = self._refused, {}
        return [request for request in refused if self._worker.is_generating_for(request)]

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
