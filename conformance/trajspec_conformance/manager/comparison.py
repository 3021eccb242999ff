"""Comparing an answer with the expected one, in everything that is specified and nothing else."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import zip_longest

from attrs import frozen
from msgspec import UNSET

from trajspec import Json, JsonObject, Rule
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.manager.blame import RANKING
from trajspec_conformance.manager.metadata import GivenMetadata
from trajspec_conformance.manager.steps import as_float32
from trajspec_conformance.trace.answers import FLAGS, Answer, Row, TreeNode
from trajspec_conformance.trace.plain import brief

FIELD_RULES = {
    "reward": Rule.EXPORT_REWARD,
    "status": Rule.EXPORT_STATUS,
    "rollout_id": Rule.EXPORT_ROLLOUT_ID,
    **dict.fromkeys(("index", "group_index", "prompt", "label"), Rule.EXPORT_INHERITED),
}
FLAG_RULES = dict(zip(FLAGS, (Rule.FLAG_TRUNCATED, Rule.FLAG_USE_TOOL, Rule.FLAG_ILL_FORMED), strict=True))
NOTE = "merged_rewrite"


@frozen
class Comparison:
    suspects: frozenset[str]
    declared: frozenset[str] | None  # The sample fields to hold an answer to. None: those that it has.
    given: GivenMetadata
    sid: str
    own_keys: frozenset[str] = frozenset()  # Of the metadata that this operation passes in.

    def differences(self, expected: Answer, actual: Answer) -> Iterator[Finding]:
        for name in ("has_session", "turn_count"):
            wanted, found = getattr(expected, name), getattr(actual, name)
            if wanted is not None and self._said(found) and wanted != found:
                yield self._structural(f"{name} is {brief(found)}, expected {brief(wanted)}")
        if expected.nodes is not None and self._said(actual.nodes):
            yield from self._tree(expected.nodes, actual.nodes or ())
        if expected.samples is not None and self._said(actual.samples):
            yield from self._samples(expected.samples, actual.samples or ())

    def _said(self, part: object) -> bool:
        """A recording may leave out a part of an answer. An implementation may not."""
        return part is not None or self.declared is not None

    def _structural(self, message: str, expected: Row | None = None, actual: Row | None = None) -> Finding:
        return Finding(RANKING.most_specific(self.suspects), "mismatch", message, self.suspects, expected, actual)

    def _samples(self, expected: Sequence[Row], actual: Sequence[Row]) -> Iterator[Finding]:
        wanted, found = ([(row.tokens, row.loss_mask) for row in rows] for rows in (expected, actual))
        if wanted == found:
            for number, (one, other) in enumerate(zip(expected, actual, strict=True)):
                for rule, difference in self._fields(one, other):
                    # Where a cut leaves no trained token, the rest of a sample still shows where its run began.
                    suspects = self.suspects if rule == Rule.CUT_TRUNCATES else frozenset()
                    yield Finding(rule, "mismatch", f"sample {number}: {difference}", suspects, one, other)
            return
        number = next(at for at, (one, other) in enumerate(zip_longest(wanted, found)) if one != other)
        left, right = (rows[number] if number < len(rows) else None for rows in (expected, actual))
        if Counter(wanted) == Counter(found):
            yield Finding(
                Rule.EXPORT_ORDER, "mismatch", "the samples are in another order", expected=left, actual=right
            )
        elif wanted == [row for row in found if any(row[1])] and Rule.CUT_EMPTY not in self.suspects:
            yield Finding(Rule.EXPORT_UNTRAINED, "mismatch", f"sample {number} trains no token", actual=right)
        elif len(wanted) != len(found):
            yield self._structural(f"the number of samples is {len(found)}, expected {len(wanted)}", left, right)
        else:
            part = "tokens" if wanted[number][0] != found[number][0] else "loss_mask"
            yield self._structural(f"sample {number} differs in {part}", left, right)

    def _fields(self, expected: Row, actual: Row) -> Iterator[tuple[str, str]]:
        wanted, found = expected.rollout_log_probs, actual.rollout_log_probs
        if wanted and self._said(found or None) and wanted != found and as_float32(wanted) != as_float32(found or ()):
            pairs = zip_longest(as_float32(wanted), as_float32(found or ()))
            at, (one, other) = next((at, pair) for at, pair in enumerate(pairs) if pair[0] != pair[1])
            yield Rule.EXPORT_LOGPROBS, f"rollout_log_probs[{at}] is {other}, expected {one}"
        if actual.remove_sample and not expected.remove_sample:
            yield Rule.EXPORT_STATUS, "remove_sample is set"
        length_rule = Rule.CUT_TRUNCATES if Rule.CUT_TRUNCATES in self.suspects else Rule.EXPORT_LAYOUT
        for name, rule in (*FIELD_RULES.items(), ("response_length", length_rule)):
            if self._compares(name, expected, actual):
                yield from _unequal(rule, name, getattr(expected, name), getattr(actual, name))
        if self._compares("metadata", expected, actual):
            yield from self._metadata(expected.metadata or {}, actual.metadata or {}, FLAG_RULES, Rule.EXPORT_METADATA)

    def _compares(self, name: str, expected: Row, actual: Row) -> bool:
        held_to = getattr(actual, name) is not UNSET if self.declared is None else name in self.declared
        return held_to and getattr(expected, name) is not UNSET

    def _metadata(
        self, expected: Mapping[str, Json], actual: Mapping[str, Json], rules: Mapping[str, str], otherwise: str
    ) -> Iterator[tuple[str, str]]:
        for key, wanted in expected.items():
            found = actual.get(key, UNSET)
            if rules.get(key) == Rule.REWRITE_NOTE and isinstance(found, JsonObject) and isinstance(wanted, JsonObject):
                found = JsonObject({name: found[name] for name in found if name in wanted})
            yield from _unequal(rules.get(key, otherwise), f"metadata[{key!r}]", wanted, found)
        if NOTE in rules and NOTE in actual and NOTE not in expected:
            yield Rule.REWRITE_NOTE, f"metadata[{NOTE!r}] is there, but nothing was merged"
        if not actual.keys() <= expected.keys():
            for key in self.given.leaked(actual, self.sid, {*expected, *rules, *self.own_keys}):
                yield otherwise, f"metadata[{key!r}] came from another call's input"

    def _tree(self, expected: Sequence[TreeNode], actual: Sequence[TreeNode]) -> Iterator[Finding]:
        for at, (one, other) in enumerate(zip_longest(expected, actual)):
            if _shape(one) != _shape(other):
                yield self._structural(f"node {at} of the tree is {_describe(other)}, expected {_describe(one)}")
                return
        for at, (one, other) in enumerate(zip(expected, actual, strict=True)):
            differences = [*_unequal(Rule.INTAKE_TURN_INDEX, "turn_index", one.turn_index, other.turn_index)]
            if one.metadata is not UNSET and (other.metadata is not UNSET or self.declared is not None):
                rules = {NOTE: Rule.REWRITE_NOTE}
                differences += self._metadata(one.metadata, other.metadata or {}, rules, Rule.INTAKE_METADATA)
            yield from (Finding(rule, "mismatch", f"node {at}: {difference}") for rule, difference in differences)


def _unequal(rule: str, name: str, wanted: object, found: object) -> Iterator[tuple[str, str]]:
    if wanted != found and (wanted == wanted or found == found):
        yield rule, f"{name} is {'missing' if found is UNSET else brief(found)}, expected {brief(wanted)}"


def _shape(node: TreeNode | None) -> object:
    return node and (node.parent, node.role, node.message, node.turn_index is None)


def _describe(node: TreeNode | None) -> str:
    if node is None:
        return "absent"
    origin = "from a history" if node.turn_index is None else f"turn {node.turn_index}"
    place = "the root" if node.parent is None else f"node {node.parent}"
    return f"{brief(node.role)} {brief(node.message)} ({origin}, under {place})"
