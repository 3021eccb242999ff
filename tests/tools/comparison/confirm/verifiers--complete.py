"""Without trajspec: verifiers cannot record a call whose message holds half of a surrogate pair."""

import json

from verifiers.v1.dialects.chat import parse_message
from verifiers.v1.graph import prepare_turn
from verifiers.v1.trace import Trace
from verifiers.v1.types import Response


def is_recorded(content_as_json):
    question = parse_message({"role": "user", "content": json.loads(content_as_json)})
    reply = Response.model_construct(message=parse_message({"role": "assistant", "content": "ok"}), tokens=None)
    try:
        prepare_turn(Trace.model_construct(), [question]).commit(reply)
    except UnicodeEncodeError:
        return False
    return True


assert is_recorded(r'"\ud83e\udd14"')
assert not is_recorded(r'"\ud83e"')
