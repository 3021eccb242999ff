"""No gateway that is right gets an alarm, however it speaks to its clients, stops a generation or keeps time."""

import asyncio
import threading
import time

import pytest

from tests.lifecycle import sound_variants as sound
from tests.lifecycle.sound_gateway import Adapter, SoundGateway
from tests.lifecycle.test_catalogue import check
from tests.support import in_process
from trajspec.lifecycle import Rule
from trajspec_conformance import CannotJudge
from trajspec_conformance.trace.notation.schedules import move

ABOUT_THE_API = [Rule.REPLY_OUTPUT, Rule.REQUEST_TOKEN_LIMIT, Rule.REQUEST_SAMPLING, Rule.BUDGET_CLAMPS]
ABOUT = {
    sound.ToolGateway: ABOUT_THE_API,
    sound.AnthropicGateway: ABOUT_THE_API,
    sound.StreamsFromTheBackend: ABOUT_THE_API,
    sound.WorksInTheBackground: ABOUT_THE_API,
    sound.PassesTemplateVariables: ABOUT_THE_API,
    sound.TakesTheClockAsAnArgument: sound.ABOUT_WAITING,
    sound.StampsTheTime: sound.ABOUT_WAITING,
    sound.HangsUp: sound.ABOUT_STOPPING,
    sound.AwaitsThePartialOutput: sound.ABOUT_STOPPING,
    sound.HasNoRouter: sound.ABOUT_STOPPING,
    sound.PollsTheMonotonicClock: sound.ABOUT_WAITING,
    sound.ImportsTheClockByName: sound.ABOUT_WAITING,
    sound.PollsTheWallClock: sound.ABOUT_WAITING,
    sound.PollsOnAThread: sound.ABOUT_WAITING,
    sound.WaitsForAnEventOnAThread: sound.ABOUT_WAITING,
    sound.WaitsForAFutureInItsOwnPool: sound.ABOUT_WAITING,
    sound.SetsATimer: sound.ABOUT_WAITING,
}


@pytest.mark.parametrize("gateway_type", ABOUT)
def test_it_passes_the_cases_that_it_bears_on(gateway_type):
    report = check(gateway_type, about=ABOUT[gateway_type], excused=())
    assert report.failures == () and len(report.cases) > 10


@pytest.mark.slow
@pytest.mark.parametrize("gateway_type", [sound.AnthropicGateway, sound.PollsOnAThread])
def test_it_passes_a_whole_check(gateway_type):
    assert check(gateway_type, excused=()).failures == ()


def test_a_deadline_on_a_thread_is_judged_like_any_other():
    class WaitsTwiceAsLong(sound.WaitsForAnEventOnAThread):
        def drain(self, handlers, timeout):
            super().drain(handlers, 2 * timeout)

    (failure,) = check(WaitsTwiceAsLong, about=[Rule.CLOSE_TIMEOUT], fail_fast=True).failures
    assert (failure.finding.rule, failure.finding.kind) == (Rule.CLOSE_TIMEOUT, "mismatch")


@pytest.mark.slow
def test_a_wait_that_cannot_be_followed_is_no_finding():
    (held := threading.Lock()).acquire()

    class WaitsForALock(SoundGateway):
        async def wait(self, handlers, timeout):
            await asyncio.to_thread(held.acquire, timeout=4)

    with pytest.raises(CannotJudge, match="a thread of the gateway waits for something"):
        check(WaitsForALock, about=[Rule.CLOSE_TIMEOUT])


def test_an_error_inside_the_gateway_is_shown_and_a_missing_package_is_no_finding():
    class Raises(SoundGateway):
        error = KeyError("template")

        def render(self, messages, tools):
            raise self.error

    (failure,) = check(Raises, about=[Rule.REQUEST_GENERATES], fail_fast=True).failures
    assert "in the gateway: KeyError: 'template'" in failure.finding.message
    Raises.error = ModuleNotFoundError(name="sglang")
    with pytest.raises(CannotJudge, match="needs sglang"):
        check(Raises, about=[Rule.REQUEST_GENERATES])


def test_the_real_clock_is_back_after_each_move():
    real = time.monotonic, time.sleep, threading.Condition.wait, sound.monotonic
    with in_process(Adapter()) as gateway:
        for text in ("reset", "advance 100"):
            assert gateway.ask(move(text)).error is None
            assert (time.monotonic, time.sleep, threading.Condition.wait, sound.monotonic) == real


@pytest.mark.parametrize("base", [SoundGateway, sound.AnthropicGateway])
def test_the_users_keys_and_proxy_stay_out_of_a_request(base, monkeypatch):
    for name in ("OPENAI_API_KEY", "OPENAI_ORG_ID", "ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"):
        monkeypatch.setenv(name, "secret")
    monkeypatch.setenv("ANTHROPIC_CUSTOM_HEADERS", "X-Own: secret")
    monkeypatch.setenv("HTTP_PROXY", "http://127.0.0.1:1")
    headers = []

    class Looks(base):
        async def read(self, request):
            headers.extend(request.headers.values())
            return await super().read(request)

    with in_process(Adapter(Looks)) as gateway:
        for text in ("reset", 'request a u:hi sid="default"'):
            gateway.ask(move(text))
    assert headers and not any("secret" in value for value in headers)
