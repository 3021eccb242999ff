"""Where an answer departs from what one world expects, and which rule to name for it."""

from collections.abc import Iterator

from attrs import evolve, frozen
from msgspec import UNSET

from trajspec import JsonObject
from trajspec import Rule as ManagerRule
from trajspec.lifecycle import Rule
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.lifecycle.blame import BEFORE_RECORDING, OF_A_REPLY, OF_ONE_FIELD, OF_RETURNING, suspecting
from trajspec_conformance.lifecycle.oracle import Expected, World
from trajspec_conformance.manager.comparison import Comparison as SampleComparison
from trajspec_conformance.manager.metadata import GivenMetadata
from trajspec_conformance.trace.answers import Answer, Seen
from trajspec_conformance.trace.characters import decode
from trajspec_conformance.trace.plain import brief
from trajspec_conformance.trace.schedule import OPTIONAL_PARAMS, REFUSED_BY_ROUTER, Advance, GatewayOperation

REFUSALS = {429: Rule.CAP_REFUSES, 503: Rule.CLOSE_REFUSES}
REPLY_FIELDS = ("stream", "text", "finish_reason", "prompt_tokens", "output_tokens")


def _in_words(seen: Seen) -> str:
    if seen.event == "reply":
        return f"client {seen.id} " + ("loses its connection" if seen.status is None else f"gets status {seen.status}")
    if seen.event == "return":
        return f"call {seen.id} returns"
    if seen.event == "generation":
        return f"the backend is told to generate for request {seen.id}"
    if seen.status == REFUSED_BY_ROUTER:
        return f"the router answers the abort of request {seen.id} with {seen.status}, and its generation runs on"
    return f"the generation of request {seen.id} stops"


@frozen
class Comparison:
    """`declared` is what the gateway supports, or None for a recording."""

    declared: frozenset[str] | None
    given: GivenMetadata

    def in_events(self, world: World, line: GatewayOperation, answer: Answer) -> Finding | None:
        """Whether the right things happened. If not, nobody knows what state the gateway is in."""
        if world.rejected not in (None, answer.rejected):
            return suspecting(
                world.rules or {Rule.OPEN_TWICE}, f"the open was {'' if answer.rejected else 'not '}rejected"
            )
        actual, (missing, extra) = list(answer.seen or ()), unmatched(world, answer)
        if missing or extra:
            said = (
                ", ".join(map(_in_words, some)) or "nothing happens"
                for some in (actual, [expected.seen for expected in world.expected])
            )
            rules = _for_missing(missing[0]) if missing else _for_extra(world, line, extra[0])
            rules |= {REFUSALS[one.status] for one in extra if one.status in REFUSALS}
            rules |= {Rule.CLOSE_WAITS} if Rule.CLOSE_TIMEOUT in rules else set()  # A wrong wait spoils its timeout.
            failed = answer.logged and any(one.status == 500 for one in extra)
            logged = f"; in the gateway: {answer.logged}" if failed else ""
            return suspecting(rules, "{}; expected: {}".format(*said) + logged)
        for expected in (expected for expected in world.expected if expected.seen.event == "return"):
            found = next(one for one in actual if _is_same(expected.seen, one))
            if found.error:
                return Finding(suspecting(expected.rules & OF_RETURNING, "").rule, "crash", found.error)
            for finding in self._samples(expected, found):
                if finding.suspects or finding.rule == ManagerRule.EXPORT_ORDER:
                    named = suspecting(expected.rules - BEFORE_RECORDING, f"call {found.id}: {finding.message}")
                    return evolve(named, expected=finding.expected, actual=finding.actual)
        return _out_of_order(world, actual)

    def in_fields(self, world: World, answer: Answer) -> Iterator[Finding]:
        for expected in world.expected:
            found = next(one for one in answer.seen or () if _is_same(expected.seen, one))
            if found.event == "generation":
                yield from self._generation(expected, found)
            elif found.event == "reply" and found.error:
                yield suspecting(expected.rules & OF_A_REPLY, found.error)
            elif found.event == "reply":
                # A program with clients of its own need not list the calls.
                for name in (*REPLY_FIELDS, *["tool_calls"] * (found.tool_calls is not UNSET)):
                    for message in self._unequal(
                        f"reply {found.id}: {name}", getattr(expected.seen, name), getattr(found, name)
                    ):
                        yield suspecting(expected.rules & OF_A_REPLY, message)
            elif found.event == "return":
                yield from self._samples(expected, found)
                for number, (one, other) in enumerate(
                    zip(expected.seen.samples or (), found.samples or (), strict=False)
                ):
                    for message in self._unequal(f"sample {number}: response", one.response, other.response):
                        yield Finding(Rule.FINISH_RESPONSE_TEXT, "mismatch", message)

    def _samples(self, expected: Expected, found: Seen) -> Iterator[Finding]:
        actual = Answer(samples=None if found.samples is UNSET else found.samples)
        comparison = SampleComparison(expected.rules, self.declared, self.given, expected.sid)
        return comparison.differences(Answer(samples=expected.seen.samples or ()), actual)

    def _generation(self, expected: Expected, found: Seen) -> Iterator[Finding]:
        wanted, given = (one.sampling_params or JsonObject() for one in (expected.seen, found))
        prompts = (decode(one.input_ids) if one.input_ids else one.input_ids for one in (expected.seen, found))
        parts: list[tuple[object, ...]] = [
            (Rule.REQUEST_GENERATES, "the prompt", *prompts),
            (Rule.REQUEST_ROUTING_KEY, "the routing key", expected.seen.routing_key, found.routing_key),
        ]
        for name in dict.fromkeys([*wanted, *OPTIONAL_PARAMS]):
            absent = UNSET if self.declared is None else None
            parts.append((Rule.REQUEST_SAMPLING, name, wanted.get(name), given.get(name, absent)))
        of_limit = {Rule.REQUEST_TOKEN_LIMIT} | (expected.rules & {Rule.BUDGET_CLAMPS})
        for rule, what, one, other in parts:
            for message in self._unequal(f"request {found.id}: {what}", one, other):
                limit = what == "max_new_tokens"
                yield suspecting(of_limit, message) if limit else Finding(rule, "mismatch", message)

    def _unequal(self, name: str, wanted: object, found: object) -> Iterator[str]:
        """A recording may leave out a part of what was seen. An implementation may not."""
        if wanted is not UNSET and wanted != found and (found is not UNSET or self.declared is not None):
            yield f"{name} is {'missing' if found is UNSET else brief(found)}, expected {brief(wanted)}"


def unmatched(world: World, answer: Answer) -> tuple[list[Expected], list[Seen]]:
    """What should have happened and did not, and the other way round."""
    actual = answer.seen or ()
    missing = [expected for expected in world.expected if not any(_is_same(expected.seen, one) for one in actual)]
    extra = [
        one
        for at, one in enumerate(actual)
        if not any(_is_same(expected.seen, one) for expected in world.expected)
        or any(_is_same(one, other) for other in actual[:at])
    ]
    return missing, extra


def _is_same(one: Seen, other: Seen) -> bool:
    return (one.event, one.id, one.status) == (other.event, other.id, other.status)


def _for_missing(expected: Expected) -> set[str]:
    unrelated = {*OF_ONE_FIELD, Rule.REPLY_RECORDED, *ManagerRule}
    return set(expected.rules & OF_RETURNING if expected.seen.event == "return" else expected.rules - unrelated)


def _for_extra(world: World, line: GatewayOperation, seen: Seen) -> set[str]:
    """What should not have happened yet, or at all, breaks the rule that holds it back."""
    closers = [session.closer for session in world.gateway.sessions.values() if session.closer]
    rules: set[str] = {Rule.CLOSE_WAITS} if closers else set()
    if isinstance(line, Advance):
        rules |= {Rule.CLOSE_DEFAULT_TIMEOUT for closer in closers if closer.wait_timeout is None}
        return rules | (world.rules & {Rule.CLOSE_TIMEOUT}) or {Rule.BACKEND_SILENT}
    return rules if seen.event == "return" else (rules | world.rules) - OF_ONE_FIELD


def _out_of_order(world: World, actual: list[Seen]) -> Finding | None:
    """A call that gives up on a request returns only once the backend knows."""
    place = {(one.event, one.id): at for at, one in enumerate(actual)}
    for aborted, call in world.aborted_by.items():
        if place["abort", aborted] > place["return", call]:
            return suspecting(
                {Rule.CLOSE_TIMEOUT}, f"call {call} returns before the generation of request {aborted} is stopped"
            )
    return None
