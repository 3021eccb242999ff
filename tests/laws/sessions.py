"""Every session within a bound, held to the claims."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, product
from operator import mul

from attrs import frozen

from tests.laws.claims import ASSISTANT, ON_EXPORT, ON_RECORD, USER, Exported, Recorded, broken, tags
from trajspec import Call, JsonObject, Session, TurnRecord

MESSAGES = {"u": USER, "a": ASSISTANT, "b": JsonObject({"role": "assistant", "content": 1}), "-": None}


class Refuted(AssertionError):
    """Holds the broken claims, and the step that broke them."""


def sequences(alphabet, longest):
    return ["".join(letters) for length in range(longest + 1) for letters in product(alphabet, repeat=length)]


@frozen(kw_only=True)
class Bound:
    """Each turn is any combination of these. A letter is a message, and a digit a token.

    The history of the n-th turn has at most n messages.
    """

    turns: int
    histories: Sequence[str]
    replies: str = "a"
    prompts: Sequence[str]
    outputs: Sequence[str] = ("1",)
    with_logprobs: Sequence[bool] = (True,)
    thresholds: Sequence[int]
    caps: Sequence[int]

    @property
    def size(self):
        """How many sequences of calls there are, the empty one included."""
        choices = (len(list(self.calls(turn_index))) for turn_index in range(1, self.turns + 1))
        return sum(accumulate(choices, mul, initial=1))

    def calls(self, turn_index):
        histories = [history for history in self.histories if len(history) <= turn_index]
        choices = product(histories, self.replies, self.prompts, self.outputs, self.with_logprobs)
        for history, reply, prompt, output, with_logprobs in choices:
            logprobs = tags(turn_index, len(output)) if with_logprobs else []
            turn = TurnRecord(map(int, prompt), map(int, output), "stop", logprobs)
            yield Call(turn=turn, prompt_messages=map(MESSAGES.get, history), response_message=MESSAGES[reply])


def check_all(bound, on_record=ON_RECORD, on_export=ON_EXPORT):
    """How many sessions and exports were checked, and how often each rule was applied."""
    choices = [list(bound.calls(turn_index)) for turn_index in range(1, bound.turns + 1)]
    seen = Counter()

    def hold(claims, step):
        if names := broken(claims, step):
            raise Refuted(names, step)

    def explore(threshold, session, calls):
        seen["sessions"] += 1
        for exported in Exported.at_each(bound.caps, threshold, session, calls):
            hold(on_export, exported)
            seen.update(["exports", *exported.export.rules])
        for call in choices[len(calls)] if len(calls) < bound.turns else ():
            hold(on_record, recorded := Recorded.by(threshold, session, call))
            seen.update(recorded.rules)
            explore(threshold, recorded.after, (*calls, call))

    for threshold in reversed(bound.thresholds):  # The highest first, where a false claim fails soonest.
        explore(threshold, Session(), ())
    return seen
