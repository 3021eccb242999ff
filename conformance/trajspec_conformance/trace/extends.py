"""Resolving `extends`, by which a call leaves out what an earlier call of its session already said."""

from typing import Any

from trajspec_conformance.trace import Line


class EarlierCalls:
    """Each live session's calls, as plain lists or as the model's values."""

    def __init__(self) -> None:
        self._calls: dict[int, dict[str, list[tuple[Any, Any, Any]]]] = {}

    def follow(self, line: Line) -> None:
        """Forget the calls that `line` ends."""
        if line["op"] == "reset":
            self._calls.pop(line.get("manager", 0), None)
        elif line["op"] in ("get_trajectory", "drop_session"):
            self._calls.get(line.get("manager", 0), {}).pop(line["sid"], None)

    def complete(self, line: Line, history: Any, reply: Any, prompt: Any, output: Any) -> tuple[Any, Any]:
        """The whole history and prompt of a `record_turn` line, given its fields."""
        calls = self._calls.setdefault(line.get("manager", 0), {}).setdefault(line["sid"], [])
        if extends := line.get("extends"):
            turn, message_count, token_count = extends["turn"], extends["messages"], extends["tokens"]
            if turn > len(calls):
                raise ValueError(f"extends.turn: is {turn}, but the session has {len(calls)} earlier calls")
            messages, old_prompt, old_output = calls[turn - 1]
            if message_count > len(messages):
                raise ValueError(f"extends.messages: is {message_count}, but that call has {len(messages)}")
            if token_count > (available := len(old_prompt) + len(old_output)):
                raise ValueError(f"extends.tokens: is {token_count}, but that call has {available}")
            history = messages[:message_count] + history
            prompt = old_prompt[:token_count] + (old_output[: max(token_count - len(old_prompt), 0)] + prompt)
        calls.append((history + type(history)([] if reply is None else [reply]), prompt, output))
        return history, prompt

    def expand(self, line: Line) -> Line:
        """The plain form of a well-formed line."""
        self.follow(line)
        if line["op"] != "record_turn":
            return line
        turn = line["turn"]
        history, prompt = self.complete(
            line, line["prompt_messages"], line["response_message"], turn["prompt_ids"], turn["output_ids"]
        )
        plain = {key: value for key, value in line.items() if key != "extends"}
        return {**plain, "prompt_messages": history, "turn": {**turn, "prompt_ids": prompt}}
