"""The parts of a call and of an export, at random. Every size is drawn apart from the others."""

from collections.abc import Sequence
from typing import Any

from trajspec_conformance.check.dice import Dice
from trajspec_conformance.manager.clients import Exchange
from trajspec_conformance.manager.inputs import messages, pools
from trajspec_conformance.manager.inputs.hints import Hints
from trajspec_conformance.trace.answers import FLAGS
from trajspec_conformance.trace.builders import Message, logprobs_for, message

USUAL_BITS = 10
"""Lengths go up to 2**10 here. Larger ones cost more, and so have sessions of their own in `large.py`."""
LONGEST_USUAL = 1 << USUAL_BITS
SCALES = [*["small"] * 9, *["threshold"] * 4, *["any"] * 4, "earlier", "literal", "none"]


class Draws:
    def __init__(self, dice: Dice, hints: Hints, threshold: int) -> None:
        self.dice, self._hints, self._threshold = dice, hints, threshold

    def length(self, of: str, earlier: int = 1, *, may_be_zero: bool = True) -> int:
        """On a log scale, or near a length that it may be compared with. `earlier` is one from the same session."""
        dice, literals = self.dice, [one for one in self._hints.integers if one < LONGEST_USUAL]
        match dice.card(("scale", of), SCALES):
            case "threshold" if self._threshold < LONGEST_USUAL // 4:
                length = dice.near(self._threshold)
            case "any" | "threshold":
                length = dice.size(("size", of), USUAL_BITS)
            case "earlier":
                length = dice.near(min(earlier, LONGEST_USUAL))
            case "literal" if literals:
                length = dice.near(dice.card(("literal", of), literals))
            case "none":
                length = 0
            case _:
                length = dice.pick([1, 2, 3, 4])
        return max(length, not may_be_zero)

    def tokens(self, count: int) -> list[int]:
        first = 1000 + self.dice.below(30_000)
        ids = [first] * count if self.dice.chance(0.05) else list(range(first, first + count))
        if ids and self.dice.chance(0.25):
            special = self.special_tokens()[:count]
            at = self.dice.pick([count - len(special), 0, self.dice.below(count - len(special) + 1)])
            ids[at : at + len(special)] = special
        return ids

    def special_tokens(self) -> list[int]:
        known = [*self._hints.sequences, *((one,) for one in self._hints.integers)]
        if known and self.dice.chance(0.5):
            return [one for _ in range(self.dice.pick([1, 1, 2])) for one in self.dice.card("literal ids", known)]
        return [self.dice.card("token id", pools.TOKEN_IDS)]

    def drifted(self, earlier: Exchange) -> list[int]:
        """Its tokens after one edit, at any distance from where its output starts or ends."""
        dice, ids, start = self.dice, earlier.tokens, len(earlier.prompt)
        distance = self.length("drift", len(earlier.output))
        places = [len(ids) - 1, start, len(ids) - 1 - distance, start - 1, start + distance, start - 1 - distance, 0]
        at = min(max(dice.card("place", [*places, dice.below(len(ids))]), 0), max(len(ids) - 1, 0))
        before, rest, new = ids[:at], ids[at:], self.tokens(self.length("edit", may_be_zero=False))
        nearly = [one ^ (1 << dice.pick([0, 8, 16, 24])) for one in rest[:1]]
        replaced, inserted, removed = new[:1] + rest[1:], new + rest, rest[len(new) :]
        swapped, rewritten = rest[1:2] + rest[:1] + rest[2:], new + rest[len(new) :]
        return before + dice.card("edit", [replaced, [], inserted, removed, swapped, nearly + rest[1:], rewritten])

    def text(self, plain: str) -> str:
        dice, text = self.dice, f"{plain} {self.dice.below(3)}"
        if self._hints.words and dice.chance(0.15):
            word = dice.card("word", self._hints.words)
            return dice.pick([f"{word} {text}", word, f"{text} {word}"])
        return dice.pick([messages.TEXT, "", text * dice.size("text", 8)]) if dice.chance(0.15) else text

    def message(self, role: str) -> Message:
        said = message(role, self.text(f"from the {role}"))
        if not (self._hints.takes("odd_messages") and self.dice.chance(0.3)):
            return said
        rich = [one for one in messages.MESSAGES.values() if one["role"] == role]
        tool_use = [said | fields for fields in pools.TOOL_FIELDS if role == "assistant"]
        return self.dice.card(("message", role), [*rich, *tool_use, said | self._items_of_words()])

    def near_miss(self, original: Message) -> Message:
        """Another message, or now and then the same one in another spelling."""
        if self.dice.chance(0.1):
            return messages.respelled(original, as_floats=self.dice.chance(0.5))
        by_kind: dict[str, list[Message]] = {}
        for kind, edited in messages.edits_of(original):
            by_kind.setdefault(kind, []).append(edited)
        if not self._hints.takes("odd_messages"):
            return original | {"content": f"{original.get('content')}{self.dice.pick(' .')}"}
        return self.dice.pick(by_kind[self.dice.least_used("near miss", list(by_kind))])

    def turn_fields(self, exchange: Exchange) -> dict[str, Any]:
        dice, fields = self.dice, dict[str, Any]()
        if dice.chance(0.25):
            usual = dice.chance(0.5)
            fields["finish_reason"] = dice.card(
                ("finish", usual), ["length", "abort"] if usual else [*pools.FINISH_REASONS, *self._hints.words[:20]]
            )
        if dice.chance(0.15):
            fields["ill_formed"] = dice.chance(0.7)
        if exchange.output and dice.chance(0.3):
            fields["output_log_probs"] = self._logprobs(exchange)
        if self._hints.takes("output_mask") and dice.chance(0.3):
            fields["output_mask"] = self._output_mask(len(exchange.output))
        if self._hints.takes("channels") and dice.chance(0.5):
            top_p = [[token, at] for at, token in enumerate(exchange.output, len(exchange.prompt))]
            top_p[:1] = [[*one, *range(dice.size("top-p set", 8))] for one in top_p[:1]]
            versions = {"weight_version": [dice.below(3)] * len(top_p)} if dice.chance(0.5) else {}
            fields["channels"] = {"top_p_ids": top_p} | versions
        return fields

    def metadata(self) -> Message:
        items = [*pools.METADATA.items(), *((flag, self.dice.pick([True, "mine", False])) for flag in FLAGS)]
        chosen = dict(self.dice.some(items, self.dice.pick([1, 0, 3, len(items)]))) | self._items_of_words()
        return self._hints.for_metadata(chosen | {f"key {self.dice.below(1000)}": 1} if chosen else {})

    def export_fields(self, session: Sequence[Exchange]) -> dict[str, Any]:
        dice, fields = self.dice, dict[str, Any]()
        if dice.chance(0.8):
            literals = [sign * (one + 1) for one in self._hints.numbers[-3:] for sign in (1, -1)]
            fields["reward"] = dice.card("reward", [*pools.REWARDS, *literals])
        if dice.chance(0.4):
            fields["extra_metadata"] = self.metadata() if dice.chance(0.9) else None
        if dice.chance(0.4):
            ends = [len(ids) for one in session for ids in (one.tokens, one.prompt)] or [1]
            fields["max_sample_tokens"] = dice.pick([dice.near(dice.pick(ends[::-1])), dice.below(max(ends) + 1)])
        if dice.chance(0.7):
            ids = [*pools.IDS, *(pools.LOOSE_IDS if self._hints.takes("loose_json") else ())]
            named = {"index": ids, "group_index": ids, "rollout_id": ids, "prompt": pools.LABELS, "label": pools.LABELS}
            fields["base_sample"] = {name: dice.card(name, pool) for name, pool in named.items() if dice.chance(0.8)}
        return fields

    def _output_mask(self, count: int) -> list[int]:
        some = self.dice.below(count + 1)
        left_out = self.dice.card(
            "output mask", [range(some, count), range(some), range(0, count, 2), range(count), range(0)]
        )
        return [int(at not in left_out) for at in range(count)]

    def _logprobs(self, exchange: Exchange) -> list[float]:
        pool = [*pools.LOGPROBS, *(-1.01 * one for one in self._hints.numbers[-5:])]
        if self._hints.takes("missing_logprobs"):
            if self.dice.chance(0.25):
                return []
            pool += [2.0**-20, *(pools.LOOSE_LOGPROBS if self._hints.takes("loose_json") else ())]
        logprobs = logprobs_for(len(exchange.prompt), exchange.output)
        value = self.dice.card("logprob", pool)
        if self.dice.chance(0.3):
            return [value] * len(logprobs)
        logprobs[self.dice.pick([-1, 0, self.dice.below(len(logprobs))])] = value
        return logprobs

    def _items_of_words(self) -> Message:
        values = [*pools.ANY_VALUES, *self._hints.words]
        return {key: self.dice.pick(values) for key in self.dice.some(self._hints.words, 3)}
