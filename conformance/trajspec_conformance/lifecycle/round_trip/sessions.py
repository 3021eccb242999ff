"""The sessions of the round trip. All are made up, and each tries one thing, so that a loss has one cause."""

from collections.abc import Iterator

from attrs import evolve

from trajspec import JsonObject
from trajspec_conformance.trace.answers import ToolCall
from trajspec_conformance.trace.builders import SID
from trajspec_conformance.trace.schedule import Converse, Utterance
from trajspec_conformance.wire.capabilities import Capabilities


def _tool(name: str, description: str, **defaults: str | None) -> JsonObject:
    properties = {key: {"type": "string"} | ({"default": value} if value else {}) for key, value in defaults.items()}
    parameters = {"type": "object", "properties": properties}
    return JsonObject({"name": name, "description": description, "parameters": parameters})


def _call(name: str, **arguments: str) -> ToolCall:
    return ToolCall(name, JsonObject(arguments))


TOOLS = (
    _tool("read_file", "Show a file.", path=None, encoding="utf-8"),
    _tool("write_file", "Replace a file.", path=None, content=None),
)
TASK = "The dates in the report are off by one day. Find out why, and mend it."
READ, READ_TESTS = _call("read_file", path="report/dates.py"), _call("read_file", path="tests/check_week.py")
CODE = "def day_of(stamp):  \n    return stamp.astimezone(UTC).date()"
WRITE = _call("write_file", content=CODE, path="report/days.py")
WRITE_UNSORTED = _call("write_file", path="report/days.py", content=CODE)
ANSWER = Utterance(text="The day was taken in local time. It is now taken in UTC, and the report is right.")
CHAT = (
    Utterance(user="Why is the sky blue?", text="Air scatters short waves more than long ones."),
    Utterance(user="And at dusk?", text="The light then crosses more air — so mostly red is left, voilà."),
    Utterance(user="Thank you.", text="You are welcome."),
)
THOUGHTS = ("A time zone is the likely cause.", "Local time it is, so the fix is one line.", "That settles it.")


def _loop(first: Utterance, second: Utterance) -> tuple[Utterance, ...]:
    return evolve(first, user=TASK), second, ANSWER


def _reasoned(turns: tuple[Utterance, ...]) -> tuple[Utterance, ...]:
    return tuple(evolve(turn, reasoning=thought) for turn, thought in zip(turns, THOUGHTS, strict=True))


PLAIN_LOOP = _loop(Utterance(tool_calls=(READ,)), Utterance(tool_calls=(WRITE,)))
LOOPS = {
    "tool loop": PLAIN_LOOP,
    "call with text": _loop(
        Utterance(text="I will look at how the day is worked out.", tool_calls=(READ,)),
        Utterance(text="It uses local time, which I will change.", tool_calls=(WRITE,)),
    ),
    "several calls": _loop(Utterance(tool_calls=(READ, READ_TESTS)), Utterance(tool_calls=(WRITE,))),
    "arguments as written": _loop(Utterance(tool_calls=(READ,)), Utterance(tool_calls=(WRITE_UNSORTED,))),
    "reasoning": _reasoned(PLAIN_LOOP),
}


def sessions(declared: Capabilities) -> Iterator[tuple[str, Converse]]:
    """A chat with reasoning tries the template and not the gateway, so it is played only with the user's own."""
    chats = {"chat": CHAT} | ({"chat with reasoning": _reasoned(CHAT)} if declared.tokenizer else {})
    named = {name: Converse(sid=SID, turns=turns) for name, turns in chats.items()}
    if "tools" in declared.supports:
        named |= {name: Converse(sid=SID, turns=turns, tools=TOOLS) for name, turns in LOOPS.items()}
        named["client adds defaults"] = evolve(named["tool loop"], client="adds-defaults")
        named["client trims lines"] = evolve(named["tool loop"], client="trims-lines")
    for name, session in named.items():
        yield from ((name, evolve(session, stream=stream)) for stream in (False, True))
