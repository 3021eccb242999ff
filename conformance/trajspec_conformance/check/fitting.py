"""Asking an implementation only what it says it can answer."""

from collections.abc import Iterator
from math import inf

from trajspec_conformance.adapters.protocol import INPUT_KINDS, Capabilities, Level
from trajspec_conformance.trace import Line

OPERATION_NEEDS = {"drop_session": "drop", "status": "session_status", "tree": "tree"}
ARGUMENT_NEEDS = {"max_sample_tokens": "cut", "reward": "reward", "extra_metadata": "metadata"}
VIEWS = ("status", "tree")
PLAIN_ROLES = ("system", "user", "assistant", "tool")


class Fitter:
    """Follows one trace. `altered` says that the rest of it no longer means what its author meant."""

    def __init__(self, capabilities: Capabilities, level: Level) -> None:
        self._capabilities, self._level = capabilities, level
        self._histories: dict[tuple[int, str], list[Line]] = {}
        self.altered = False

    def fit(self, line: Line) -> Line | None:
        """The line as the implementation can take it, or None."""
        supports, name = self._capabilities.supports, line["op"]
        if name in VIEWS:
            return line if self._level == "exact" and OPERATION_NEEDS[name] in supports else None
        if name == "reset":
            self._histories = {key: kept for key, kept in self._histories.items() if key[0] != line.get("manager", 0)}
            return line if "threshold" in supports else self._at_fixed_threshold(line)
        key = line.get("manager", 0), line["sid"]
        if not supports.issuperset(self._needs(line, self._histories.get(key, []))):
            self.altered = True
            return None
        if name == "record_turn":
            self._histories[key] = line["prompt_messages"]
            return line
        self._histories.pop(key, None)
        self.altered |= bool(line.get("max_sample_tokens")) and "cut" not in supports
        return {
            field: line[field] for field in line if field not in ARGUMENT_NEEDS or ARGUMENT_NEEDS[field] in supports
        }

    def _at_fixed_threshold(self, line: Line) -> Line:
        fixed = self._capabilities.fixed_threshold
        self.altered |= line.get("fork_threshold_tokens") != fixed
        return line | {"fork_threshold_tokens": fixed}

    def _needs(self, line: Line, previous: list[Line]) -> Iterator[str]:
        if line["op"] in OPERATION_NEEDS:
            yield OPERATION_NEEDS[line["op"]]
        if line["op"] != "record_turn" or line.get("extends"):
            return
        history, turn = line["prompt_messages"], line["turn"]
        if not history:
            # To train such a turn, or not, is a policy. The laws have nothing to say.
            yield "intake" if self._level == "exact" else "exact level"
        if self._capabilities.supports >= INPUT_KINDS:
            return
        logprobs, output = len(turn.get("output_log_probs", ())), len(turn["output_ids"])
        kinds = {
            "intake": logprobs not in (0, output),
            "empty_turns": not (output and turn["prompt_ids"]),
            # A logprob above 0, or not finite, is no more usable than none, and may be refused as such.
            "missing_logprobs": output and not (logprobs and all(-inf < one <= 0 for one in turn["output_log_probs"])),
            "branches": history[: len(previous)] != previous,
            "odd_messages": not all(map(_is_plain, [*history, line["response_message"]]))
            or line["response_message"]["role"] != "assistant",
        }
        yield from (kind for kind, occurs in kinds.items() if occurs)


def _is_plain(message: Line | None) -> bool:
    if message is None or message.keys() != {"role", "content"}:
        return False
    return message["role"] in PLAIN_ROLES and isinstance(message["content"], str)
