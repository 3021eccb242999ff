"""Our router is held to the real one. Both stand before our backend, on 127.0.0.1, and are asked the same things."""

import asyncio
import socket
import sys
from contextlib import AsyncExitStack, suppress

import aiohttp
import pytest
from aiohttp import web

from trajspec_conformance.lifecycle.rig.backend import Backend
from trajspec_conformance.lifecycle.rig.network import LOOPBACK
from trajspec_conformance.lifecycle.rig.router import Router
from trajspec_conformance.trace.characters import decode

pytestmark = pytest.mark.slow

PATHS = ("health", "health_generate", "liveness", "readiness", "v1/models", "list_workers")
BAD_PARAMS = [{"max_new_tokens": 1.0}, {"max_new_tokens": -1}, {"top_k": 1.5}, {"temperature": "1"}, {"stop": [1]}]
BAD_FIELDS = [{"rid": 1}, {"return_logprob": 1}, {"stream": None}, *({"sampling_params": one} for one in BAD_PARAMS)]
SAMPLING = {"max_new_tokens": 9, "temperature": 0.5, "top_k": 3, "stop": ["x"], "no_stop_trim": True}


def free_port():
    with socket.create_server((LOOPBACK, 0)) as listener:
        return listener.getsockname()[1]


async def served(app, exits):
    runner, port = web.AppRunner(app, handler_cancellation=True, shutdown_timeout=0.1), free_port()
    await runner.setup()
    exits.push_async_callback(runner.cleanup)
    await web.TCPSite(runner, LOOPBACK, port).start()
    return f"http://{LOOPBACK}:{port}"


async def until(holds):
    async with asyncio.timeout(60):
        while not await holds():
            await asyncio.sleep(0.02)


async def ours(backend, worker_url, client, exits):
    return await served(Router(backend, worker_url, print).app(), exits)


async def real(backend, worker_url, client, exits):
    """With the settings that slime gives it."""
    port = free_port()
    places = [
        "--host",
        LOOPBACK,
        "--port",
        str(port),
        "--prometheus-host",
        LOOPBACK,
        "--prometheus-port",
        str(free_port()),
    ]
    settings = ["--disable-circuit-breaker", "--disable-health-check", "--worker-urls", worker_url]
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "sglang_router.launch_router", *places, *settings
    )
    exits.push_async_callback(process.wait)
    exits.callback(process.kill)

    async def is_ready():
        with suppress(aiohttp.ClientError):
            return (await client.get(f"http://{LOOPBACK}:{port}/readiness")).status == 200

    await until(is_ready)
    return f"http://{LOOPBACK}:{port}"


async def behaviour_of(router):
    seen, found = [], {}
    backend = Backend(seen.append, decode)
    async with AsyncExitStack() as exits:
        client = await exits.enter_async_context(aiohttp.ClientSession())
        worker_url = await served(backend.app(), exits)
        url = await router(backend, worker_url, client, exits)

        async def happens(event, name):
            async def has_happened():
                return any((one["event"], one["id"]) == (event, name) for one in seen)

            await until(has_happened)

        async def post(address, body, **options):
            async with client.post(address, json=body, **options) as response:
                return response.status, await response.text()

        async def generation(name, **fields):
            backend.line = {"id": name}
            body = {"rid": f"rid-{name}", "input_ids": [1, 2], "sampling_params": SAMPLING, "return_logprob": True}
            asking = asyncio.create_task(post(f"{url}/generate", body | fields, headers={"X-SMG-Routing-Key": "s"}))
            await happens("generation", name)
            return asking

        listed = await (await client.get(f"{url}/workers")).json()
        (worker,) = listed.pop("workers")
        found["workers"] = listed, worker.pop("url") == worker_url, worker | {"id": len(worker["id"])}
        found["routes"] = [(await client.get(f"{url}/{path}")).status for path in PATHS]
        found["bad bodies"] = [(await post(f"{url}/generate", {"input_ids": [1]} | one))[0] for one in BAD_FIELDS]
        found["no content type"] = (await client.post(f"{url}/generate", data='{"input_ids": [1]}')).status

        for name, fields in (("plain", {}), ("streamed", {"stream": True})):
            asking = await generation(name, **fields)
            backend.end({"op": "generate", "id": name, "output_ids": [111, 107], "output_log_probs": [-0.5, -1]})
            found[name] = await asking

        asking = await generation("refused")
        backend.end({"op": "fail", "id": "refused", "status": 400})
        found["refused"] = await asking

        asking = await generation("aborted")
        found["abort at the router"] = await post(f"{url}/abort_request", {"rid": "rid-aborted"})
        found["runs on"] = backend.is_generating_for("aborted")
        await post(f"{worker_url}/abort_request", {"rid": "rid-aborted"})
        found["abort at the worker"] = await asking

        (await generation("left")).cancel()
        await happens("abort", "left")
    return found, [{name: value for name, value in one.items() if name != "other_fields"} for one in seen]


def test_our_router_does_what_the_real_one_does():
    pytest.importorskip("sglang_router")
    found, seen = asyncio.run(behaviour_of(real))
    assert (found["abort at the router"][0], found["runs on"], seen[-1]) == (
        404,
        True,
        {"event": "abort", "id": "left"},
    )
    assert asyncio.run(behaviour_of(ours)) == (found, seen)
