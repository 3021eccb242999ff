"""Checks that need a checkout of slime, and so are no part of CI.

TRAJSPEC_SLIME=PATH_TO_SLIME pytest tests/tools/with_slime.py
"""

import asyncio
import json
import os
import re
import shutil
import sys
from importlib import import_module
from pathlib import Path

import pytest

from tests.audit.recorded import endings
from tests.audit.support import run, said
from tests.lifecycle.test_round_trip import DROPS_TEXT, SORTS
from tests.spec.test_pages import ROWS
from trajspec_conformance import record
from trajspec_conformance.lifecycle.deviations import DEVIATIONS
from trajspec_conformance.trace.encoding import to_plain
from trajspec_conformance.trace.plain import dumps
from trajspec_conformance.trace.reader import read_trace


@pytest.fixture
def slime_checkout():
    return Path(os.environ["TRAJSPEC_SLIME"]).resolve()


def report_of(run_trajspec, tmp_path, *arguments):
    result = run_trajspec("check", *arguments, "--json", "report.json")
    return result.returncode, json.loads((tmp_path / "report.json").read_text())


def test_slime_passes_with_its_two_deviations(run_trajspec, slime_checkout, tmp_path):
    assert run_trajspec("check", "slime", "--source", slime_checkout, "--json", "report.json").returncode == 0
    deviations = json.loads((tmp_path / "report.json").read_text())["known_deviations"]
    assert sorted(one["rule"] for one in deviations) == ["cut-leaves-empty-sample", "deep-session-overflows-stack"]


@pytest.mark.parametrize("name", ["slime-openai", "slime-anthropic"])
def test_slime_passes_with_its_deviations(run_trajspec, tmp_path, slime_checkout, name):
    status, report = report_of(run_trajspec, tmp_path, name, "--source", slime_checkout)
    assert status == 0 and report["unsupported"] == []
    assert {one["rule"] for one in report["known_deviations"] if one["trace"]} == DEVIATIONS
    assert report_of(run_trajspec, tmp_path, name, "--source", slime_checkout, "--strict", "--fail-fast")[0] == 1


def test_the_round_trip_names_what_slimes_openai_gateway_loses(run_trajspec, tmp_path, slime_checkout):
    status, report = report_of(run_trajspec, tmp_path, "slime-openai", "--source", slime_checkout, "--max-loss", "0.1")
    assert (status, [one["rule"] for one in report["failures"]]) == (1, ["max-loss"])
    assert {DROPS_TEXT, SORTS} <= {one["cause"] for one in report["profile"]["causes"]}


def test_a_renamed_fork_of_slime_is_found(run_trajspec, tmp_path, slime_checkout):
    fork = shutil.copytree(slime_checkout / "slime", tmp_path / "checkout/fork")
    for path in fork.rglob("*.py"):
        path.write_text(path.read_text().replace("from slime.", "from fork."))
    status, report = report_of(run_trajspec, tmp_path, "slime-openai", "--source", fork.parent, "--module", "fork")
    assert (status, report["implementation"]["name"]) == (0, "fork-openai")


def test_the_table_lists_the_tests_that_slime_has(slime_checkout):
    source = (slime_checkout / "tests/test_agent/test_trajectory_manager_branching.py").read_text(encoding="utf-8")
    assert list(ROWS) == re.findall(r"^def (test_\w+)", source, re.MULTILINE)


class Characters:
    def apply_chat_template(self, messages, **_):
        return list(("".join(f"{one['role']}:{one['content']}\n" for one in messages) + "assistant:").encode())

    def decode(self, ids, **_):
        return bytes(ids).decode()


async def chat_through_slime(path):
    """Three turns over HTTP, against a made-up backend. The client shortens the second reply."""
    from aiohttp import test_utils, web

    from trajspec_conformance.adapters.slime import UNUSED_IMPORTS
    from trajspec_conformance.adapters.stand_ins import standing_in

    async def generate(_):
        steps = [[-token / 77, token] for token in b"Done."]
        return web.json_response({"meta_info": {"output_token_logprobs": steps, "finish_reason": {"type": "stop"}}})

    with standing_in(*UNUSED_IMPORTS):
        adapters, types = import_module("slime.agent.adapters"), import_module("slime.utils.types")
    (backend := web.Application()).router.add_post("/generate", generate)
    async with test_utils.TestServer(backend, host="127.0.0.1") as server:
        adapter = adapters.OpenAIAdapter(
            tokenizer=Characters(), sglang_url=str(server.make_url("")), fork_threshold_tokens=9
        )
        record(adapter, path)
        adapter.open_session("s", max_context_tokens=500)
        async with test_utils.TestClient(test_utils.TestServer(adapter.app, host="127.0.0.1")) as client:
            for history in ("u1", "u1 aDone. u2", "u1 aDone. u2 aDone u3"):
                body = {"messages": [*map(said, history.split())], "user": "s"}
                assert (await client.post("/v1/chat/completions", json=body)).status == 200
            base = types.Sample(index=3, prompt="p", label="l")
            return await adapter.finish_session("s", base_sample=base, reward=0.5, extra_metadata={"task": 1})


def test_a_run_of_slimes_http_adapter_replays_to_the_same_samples(tmp_path, slime_checkout, monkeypatch):
    monkeypatch.syspath_prepend(slime_checkout)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    (returned,) = asyncio.run(chat_through_slime(path := tmp_path / "run.jsonl"))
    (_, reset), *_, (_, export) = read_trace(path, print)
    assert (reset.fork_threshold_tokens, export.max_sample_tokens, export.reward) == (9, 500, 0.5)
    (row,) = json.loads(dumps(to_plain(export.expect.samples)))
    assert row == {name: getattr(returned, name) for name in row} | {"status": "completed"} and len(row) == 12
    assert endings(path) == [("s", "exported", 10)]
    assert run("replay", path, "--impl", "slime", "--source", slime_checkout).status == 0
