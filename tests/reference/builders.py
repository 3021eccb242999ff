"""Short ways to drive the model. A message is a word: `u:hi` from the user, `a:ok` from the assistant."""

import json

import trajspec
from trajspec import BaseSample, Call, ExportRequest, Manager, TurnRecord

SID = "s"


def message(word):
    initial, content = word.split(":")
    role = {"u": "user", "a": "assistant"}[initial]
    return json.loads(json.dumps({"role": role, "content": content}))  # As off the wire, where no string is interned.


def call(history, reply, prompt, output, *, metadata=None, **turn):
    return Call(
        turn=TurnRecord(prompt, output, **{"finish_reason": "stop", **turn}),
        prompt_messages=[message(word) for word in history.split()],
        response_message=reply and message(reply),
        metadata=metadata,
    )


def after(*calls, threshold=None, manager=None, sid=SID):
    manager = manager or Manager(threshold)
    for one in calls:
        manager = trajspec.record_turn(manager, sid, one).manager
    return manager


def export(manager, cap=0, **request):
    request = ExportRequest(**{"base_sample": BaseSample(), "max_sample_tokens": cap, **request})
    return trajspec.get_trajectory(manager, SID, request)


FIRST = call("u:hi", "a:ok", [1, 2], [10, 11])
CLEAN = call("u:hi a:ok u:more", "a:done", [1, 2, 10, 11, 3], [20, 21])
DRIFTED = call("u:hi a:ok u:more", "a:done", [1, 2, 10, 12, 3], [20])
COMPACTED = call("u:hi a:ok u:more", "a:done", [9], [20])
REWRITTEN = call("u:hi a:OK u:more", "a:done", [1, 2, 12, 3], [20])
RETRY = call("u:hi", "a:again", [1, 2], [12])
