"""Gateways with one fault each, and the rule that a check must blame; and some that only look different."""

import asyncio
import json
from contextlib import suppress
from copy import deepcopy

import aiohttp
from aiohttp import web
from attrs import evolve

from tests.lifecycle.sound_gateway import Adapter, SoundGateway
from tests.lifecycle.sound_variants import AnthropicGateway, StreamsFromTheBackend, ToolGateway
from trajspec_conformance.lifecycle.deviations import DEVIATIONS

FAULTS = {}


def breaks(rule, law=None):
    """`law` is one that a check of the laws alone must find broken."""

    def register(gateway_type):
        FAULTS[gateway_type] = rule, law
        return gateway_type

    return register


@breaks("request.generates")
class OmitsTheGenerationPrompt(SoundGateway):
    def render(self, messages, tools):
        return super().render(messages, tools)[:-1]


@breaks("open.implicit")
class NeedsAnOpen(SoundGateway):
    def admit(self, session):
        if not (session.opened or session.closed):
            raise web.HTTPNotFound
        super().admit(session)


@breaks("request.routing-key")
class RoutesNothing(SoundGateway):
    async def generate(self, sid, prompt, params):
        return await super().generate("default", prompt, params)


@breaks("request.sampling-params")
class RemembersARequestsTemperature(SoundGateway):
    def sampling_params(self, session, body, prompt):
        session.defaults |= {"temperature": body["temperature"]} if "temperature" in body else {}
        return super().sampling_params(session, body, prompt)


@breaks("request.token-limit")
class LetsARequestRaiseTheLimit(SoundGateway):
    def sampling_params(self, session, body, prompt):
        params = super().sampling_params(session, body, prompt)
        return params | {"max_new_tokens": body.get("max_tokens", params["max_new_tokens"])}


@breaks("reply.carries-output")
class HidesThatAReplyWasCutOff(SoundGateway):
    def spell(self, call, body):
        return super().spell(call, body).replace('"length"', '"stop"')


@breaks("reply.carries-output", "delivered-once")
class PutsNoBlankLineBetweenEvents(SoundGateway):
    def spell(self, call, body):
        return super().spell(call, body).replace("\n\n", "\n")


@breaks("reply.carries-output", "delivered-once")
class NamesNoEvent(AnthropicGateway):
    def event(self, data):
        return super().event(data).partition("\n")[2]


@breaks("reply.carries-output")
class LeavesOutTheToolCalls(ToolGateway):
    def spell(self, call, body):
        return super().spell(call, body).replace('"tool_calls": [', '"calls": [')


@breaks("reply.carries-output")
class NumbersNoStreamedToolCall(ToolGateway):
    def spell(self, call, body):
        return super().spell(call, body).replace('"index": 0, "id"', '"id"')


@breaks("reply.carries-output")
class NumbersNoChoice(SoundGateway):
    def spell(self, call, body):
        return super().spell(call, body).replace('"index": 0, "delta"', '"delta"')


@breaks("reply.carries-output")
class GivesNoRole(SoundGateway):
    def for_the_client(self, message):
        return {"content": message["content"]}


@breaks("reply.carries-output")
class GivesOpenAIsStopReasons(AnthropicGateway):
    def spell(self, call, body):
        return super().spell(call, body).replace("end_turn", "stop")


@breaks("reply.carries-output")
class ReadsTheBackendsFirstChunk(StreamsFromTheBackend):
    def last_chunk(self, chunks):
        return json.dumps(chunks[0] | {"meta_info": chunks[0]["meta_info"] | {"finish_reason": {"type": "stop"}}})


@breaks("request.generates")
class SendsItsLimitAsAFloat(SoundGateway):
    def sampling_params(self, session, body, prompt):
        params = super().sampling_params(session, body, prompt)
        return params | {"max_new_tokens": float(params["max_new_tokens"])}


@breaks("reply.is-recorded", "delivered-once")
class RecordsTwice(SoundGateway):
    def record(self, sid, call):
        super().record(sid, call)
        super().record(sid, call)


@breaks("export.rollout-id", "attributed")
class GivesAllOneRolloutId(SoundGateway):
    def export(self, sid, request):
        return super().export(sid, request | {"base_sample": {"rollout_id": 7} | request["base_sample"]})


@breaks("reply.abort-is-a-stop")
class LeavesOutAbortedTurns(SoundGateway):
    def record(self, sid, call):
        if call["turn"]["finish_reason"] != "abort":
            super().record(sid, call)


@breaks("export.whole-reward", "rewarded")
class LosesTheReward(SoundGateway):
    def export(self, sid, request):
        return super().export(sid, request | {"reward": 0.0})


@breaks("isolated", "isolated")
class WritesIntoTheCallersMetadata(SoundGateway):
    def export(self, sid, request):
        samples = super().export(sid, request)
        request.get("extra_metadata", {})["exported"] = True
        return samples


@breaks("finish.exports", "finish-returns")
class FinishRaises(SoundGateway):
    def export(self, sid, request):
        raise KeyError(sid)


@breaks("finish.response-text")
class DecodesOnlyTrainedTokens(SoundGateway):
    def response_text(self, sample):
        return super().response_text(sample | {"response_length": sum(sample["loss_mask"])})


@breaks("open.twice-rejected")
class OpensTwice(SoundGateway):
    def open_session(self, sid, **options):
        with suppress(ValueError):
            super().open_session(sid, **options)


@breaks("finish.again-is-empty", "exported-once")
class ExportsAgain(SoundGateway):
    async def finish_session(self, sid, **request):
        samples = await super().finish_session(sid, **request)
        return deepcopy(vars(self).setdefault("exports", {}).setdefault(sid, samples))


@breaks("drop.discards", "exported-once")
class DropKeepsTheTurns(SoundGateway):
    async def drop_session(self, sid, wait_timeout=None):
        await self.close(sid, wait_timeout)

    async def finish_session(self, sid, wait_timeout=None, **request):
        await self.close(sid, wait_timeout)
        return self.export(sid, request)


@breaks("close.refuses-requests", "nothing-after-close")
class ServesAClosedSession(SoundGateway):
    def admit(self, session):
        super().admit(evolve(session, closed=False) if session.closed else session)


@breaks("open.id-is-single-use", "nothing-after-close")
class Reopens(SoundGateway):
    def open_session(self, sid, **options):
        if self.sessions[sid].closed:
            del self.sessions[sid]
        super().open_session(sid, **options)


@breaks("close.waits", "export-after-wait")
class DoesNotWait(SoundGateway):
    async def wait(self, handlers, timeout):
        pass


@breaks("close.waits")
class WaitsOnTheWrongLoop(SoundGateway):
    async def close(self, sid, timeout):
        self.loop = asyncio.get_running_loop()
        return await super().close(sid, timeout)


@breaks("close.timeout-aborts", "finish-returns")
class NeverGivesUp(SoundGateway):
    async def wait(self, handlers, timeout):
        await super().wait(handlers, None)


@breaks("close.timeout-aborts")
class ReturnsBeforeTheAbort(SoundGateway):
    async def give_up(self, handlers):
        for handler in handlers:
            handler.cancel()


@breaks("request.generates")
class SharesOneRequestId(SoundGateway):
    def new_rid(self):
        return "rid"


@breaks("close.default-timeout")
class WaitsSixSeconds(SoundGateway):
    default_timeout = 6


@breaks("backend.error-fails")
class AnswersAnErrorWithAnEmptyTurn(SoundGateway):
    async def generate(self, sid, prompt, params):
        with suppress(aiohttp.ClientResponseError):
            return await super().generate(sid, prompt, params)
        return {}


@breaks("close.timeout-aborts")
class LeavesTheGenerationRunning(SoundGateway):
    """It keeps its connection, and sends the abort to the router."""

    async def post(self, url, body, headers, patience):
        return await asyncio.shield(super().post(url, body, headers, patience))

    async def abort(self, rid):
        is_cancelled = asyncio.current_task().cancelling()
        self.servers = self.only_the_router if is_cancelled else super().servers
        await super().abort(rid)

    async def only_the_router(self):
        return [self.site.backend_url]


@breaks("backend.lost-is-aborted")
class AbortsByAPartOfTheId(SoundGateway):
    async def abort(self, rid):
        await super().abort(rid[:8])


@breaks("backend.lost-is-aborted")
class AbortsOnlyWhenCancelled(SoundGateway):
    async def abort(self, rid):
        if asyncio.current_task().cancelling():
            await super().abort(rid)


@breaks("backend.silence-times-out")
class GivesUpOnALongGeneration(SoundGateway):
    async def post(self, url, body, headers, patience):
        return await super().post(url, body, headers, min(patience, 300))


@breaks("cap.refuses-requests")
class AllowsOneTurnTooMany(SoundGateway):
    def __init__(self, site, max_turns_per_sid=None, **options):
        super().__init__(site, None if max_turns_per_sid is None else max_turns_per_sid + 1, **options)


@breaks("cap.refuses-requests")
class DropResetsEveryCount(SoundGateway):
    """No golden case has the two sessions that this needs."""

    async def drop_session(self, sid, **options):
        await super().drop_session(sid, **options)
        for session in self.sessions.values():
            session.admitted = 0


@breaks("budget.clamps-new-tokens")
class DoesNotClamp(SoundGateway):
    def sampling_params(self, session, body, prompt):
        return super().sampling_params(evolve(session, budget=0), body, prompt)


@breaks("budget.full-prompt-is-empty-turn")
class GeneratesAtTheBudget(SoundGateway):
    def has_room(self, session, prompt):
        return super().has_room(session, prompt[1:])


@breaks("budget.cuts-export")
class DoesNotCut(SoundGateway):
    def export(self, sid, request):
        self.sessions[sid].budget = 0
        return super().export(sid, request)


@breaks("disconnect.cancels")
class ShieldsItsHandler(SoundGateway):
    async def handle(self, request):
        return await asyncio.shield(super().handle(request))


class RecordsUnstreamedRepliesFirst(SoundGateway):
    """slime's `undelivered-reply-recorded`."""

    def records_first(self, body):
        return not body.get("stream")

    async def deliver(self, request, body, sid, call):
        if self.records_first(body):
            self.record(sid, call)
        return await super().deliver(request, body, None if self.records_first(body) else sid, call)

    def record(self, sid, call):
        if sid is not None:
            super().record(sid, call)


class LaterCallsActAtOnce(SoundGateway):
    """slime's `overlapping-finish-splits-session`."""

    async def close(self, sid, timeout):
        await super().close(sid, timeout)
        return True

    async def drop_session(self, sid, **options):
        await super().drop_session(sid, **options)
        self.sessions[sid].budget = 0

    def export(self, sid, request):
        samples = super().export(sid, request)
        self.sessions[sid].budget = 0
        return samples


class AbortsAtTheRouter(SoundGateway):
    """slime's `abort-stops-at-the-router`."""

    async def servers(self):
        return [self.site.backend_url]


class Deviant(RecordsUnstreamedRepliesFirst, LaterCallsActAtOnce, AbortsAtTheRouter):
    pass


@breaks("disconnect.reply-not-recorded", "delivered-once")
class RecordsForAClientThatLeft(Deviant):
    """The symptom of a deviation, without its precondition."""

    async def deliver(self, request, body, sid, call):
        if body.get("stream") and request.transport is None:
            self.record(sid, call)
        return await super().deliver(request, body, sid, call)


@breaks("reply.is-recorded", "delivered-once")
class RecordsBeforeItStreams(Deviant):
    def records_first(self, body):
        return True


@breaks("close.first-decides")
class LaterCallCutsTheWaitShort(SoundGateway):
    """The precondition of a deviation, with another symptom."""

    async def close(self, sid, timeout):
        if self.sessions[sid].closed:
            await asyncio.wrap_future(
                asyncio.run_coroutine_threadsafe(self.give_up([*self.sessions[sid].handlers]), self.loop)
            )
        return await super().close(sid, timeout)


class Roundabout(SoundGateway):
    """Harmless: it polls, naps, works on a thread, and makes a later call wait for the first."""

    async def wait(self, handlers, timeout):
        deadline = self.loop.time() + timeout
        while handlers and self.loop.time() < deadline:
            await asyncio.sleep(0.1)
        await self.give_up([*handlers])

    async def close(self, sid, timeout):
        async with vars(self).setdefault("locks", {}).setdefault(sid, asyncio.Lock()):
            return await super().close(sid, timeout)

    async def generate(self, sid, prompt, params):
        for delay in (0.01, *[0] * 20):
            await asyncio.sleep(delay)
        return await super().generate(sid, await asyncio.to_thread(list, prompt), params)


class Spins(SoundGateway):
    async def wait(self, handlers, timeout):
        while handlers:
            await asyncio.sleep(0)


def does_not_wait():
    return Adapter(DoesNotWait)


def deviant():
    return Adapter(Deviant, DEVIATIONS)


def spins():
    return Adapter(Spins)
