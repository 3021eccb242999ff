"""Ways to make a slightly different implementation out of the reference."""

from copy import deepcopy
from unittest.mock import patch

from trajspec_conformance import EVERYTHING, Capabilities
from trajspec_conformance.adapters.reference import ReferenceManager


class Variant:
    """An adapter. It hides its tree unless asked, so that a fault has to show in the exports."""

    def __init__(self, *wrappers, tree=False, **capabilities):
        supports = capabilities.pop("supports", EVERYTHING if tree else EVERYTHING - {"tree"})
        self.capabilities = Capabilities(name="variant", supports=supports, **capabilities)
        self.wrappers = wrappers

    def new_manager(self, **options):
        manager = ReferenceManager(**options)
        for wrap in self.wrappers:
            wrap(manager)
        return manager


def around(method, replacement):
    """`replacement(original, sid, **arguments)` answers in the method's place."""

    def wrap(manager):
        original = getattr(manager, method)
        setattr(manager, method, lambda sid, **arguments: replacement(original, sid, **arguments))

    return wrap


def calls(edit):
    """`edit(call)` changes a copy of each call before it is recorded."""

    def record(original, sid, **call):
        call = deepcopy(call)
        edit(call)
        original(sid, **call)

    return around("record_turn", record)


def messages(blur):
    def record(original, sid, *, prompt_messages, response_message, **call):
        history, reply = [blur(one) for one in prompt_messages], response_message and blur(response_message)
        original(sid, prompt_messages=history, response_message=reply, **call)

    return around("record_turn", record)


def exports(edit):
    """`edit(samples, request)` returns the samples to export."""
    return around("get_trajectory", lambda original, sid, **request: edit(original(sid, **request), request))


def samples(edit):
    """`edit(sample, request)` returns the fields to change."""
    return exports(lambda rows, request: [row | edit(row, request) for row in rows])


def sessions(rename):
    def wrap(manager):
        for method in ("record_turn", "get_trajectory", "drop_session", "has_session", "turn_count", "tree"):
            around(method, lambda original, sid, **arguments: original(rename(sid), **arguments))(manager)

    return wrap


def deciding(target, replacement):
    """The model with one function replaced, only while the implementation runs: the judges keep the real one."""

    def call(original, sid, **arguments):
        with patch(target, replacement):
            return original(sid, **arguments)

    return around("record_turn" if target.startswith("trajspec.intake") else "get_trajectory", call)
