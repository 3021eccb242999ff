"""One failure on one screen: the rule, the session, its tree, and where the answer goes wrong."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import indent, shorten

from trajspec import TreeEntry, tree
from trajspec_conformance.cases.notation import ROLES
from trajspec_conformance.check.report import Witnessed
from trajspec_conformance.judges.finding import Finding, brief
from trajspec_conformance.judges.oracle import Oracle
from trajspec_conformance.render.text import counted, elided
from trajspec_conformance.spec_text import rule_texts
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.codec import Decoder, to_plain
from trajspec_conformance.trace.extends import EarlierCalls
from trajspec_conformance.trace.operations import GetTrajectory, Tree

WINDOW = 7
"""Tokens shown on each side of the first difference."""
LETTERS = {role: letter for letter, role in ROLES.items()}


def describe(witnessed: Witnessed, *, with_tree: bool = True) -> str:
    parts = [explain(witnessed.finding)]
    if witnessed.laws:
        parts.append(f"unsafe to train on: it breaks {', '.join(witnessed.laws)}")
    if witnessed.reason:
        parts.append(f"waived: {witnessed.reason}")
    if witnessed.trace:
        more = f", and {counted(witnessed.occurrences - 1, 'more answer')}" if witnessed.occurrences > 1 else ""
        parts += [f"session (from {witnessed.case}{more}):", *_indented(elided(_session(witnessed.trace), 12))]
    if with_tree and (nodes := _specified_tree(witnessed.trace)):
        parts += ["specified tree:", *_indented(elided(list(_tree(nodes)), 12))]
    return "\n".join([*parts, *([f"replay: {witnessed.replay}"] if witnessed.replay else [])])


def explain(finding: Finding) -> str:
    rule = rule_texts().get(finding.rule)
    parts = [f"rule: {rule.sentence}"] if rule else []
    return "\n".join([*parts, f"found: {finding.message}", *_aligned(finding.expected, finding.actual)])


def _indented(lines: list[str]) -> list[str]:
    return [indent(line, "  ") for line in lines]


def _aligned(expected: Row | None, actual: Row | None) -> Iterator[str]:
    rows = {name: row for name, row in (("expected", expected), ("actual", actual)) if row}
    cells = [[*zip(map(str, row.tokens), _mask(row), strict=False)] for row in rows.values()]
    if not cells or (cells[0] == cells[-1] and len(cells) > 1):
        return
    columns = list(zip_longest(*cells, fillvalue=("", "")))
    differs = next((at for at, column in enumerate(columns) if column[0] != column[-1]), None)
    start = max((len(columns) - WINDOW - 1 if differs is None else differs) - WINDOW, 0)
    shown = columns[start : start + 2 * WINDOW + 1]
    widths = [max(len(part) for cell in column for part in cell) for column in shown]
    before, after = f"({start} before) " if start else "", " ..." if start + len(shown) < len(columns) else ""
    for number, name in enumerate(rows):
        for part, label in enumerate((f"{name} tokens", "mask")):
            text = " ".join(column[number][part].rjust(width) for column, width in zip(shown, widths, strict=True))
            marked = f"{' ' * len(before)}{text}" if part else f"{before}{text}{after}"
            yield f"{label:>17}  {marked}".rstrip()
    if differs is not None:
        yield (
            " " * (17 + len(before) + sum(width + 1 for width in widths[: differs - start + 1]))
            + f"^ position {differs}"
        )


def _mask(row: Row) -> list[str]:
    """A dot stands under the prompt, which has no mask."""
    return ["."] * row.response_start + [f"{value:g}" for value in row.loss_mask]


def _session(trace: Sequence[Line]) -> list[str]:
    if "gateway" in trace[0]:
        from trajspec_conformance.lifecycle.notation import written

        return written(trace)
    earlier = EarlierCalls()
    return [_operation(earlier.expand(line)) for line in trace]


def _operation(line: Line) -> str:
    fields = {name: value for name, value in line.items() if name not in ("op", "version", "expect")}
    if line["op"] != "record_turn":
        return f"{line['op']} {_fields(fields)}".rstrip()
    turn, history = dict(fields.pop("turn")), fields.pop("prompt_messages")
    shown = history if len(history) <= 7 else [*history[:2], f"... {len(history) - 5} more ...", *history[-3:]]
    messages = " ".join(map(_message, shown)) + " -> " + _message(fields.pop("response_message"))
    if len(turn.get("output_log_probs", ())) == len(turn["output_ids"]):
        turn.pop("output_log_probs", None)
    tokens = " -> ".join(" ".join(elided([*map(str, turn.pop(name))], 10)) for name in ("prompt_ids", "output_ids"))
    unusual = {name: value for name, value in (turn | fields).items() if (name, value) != ("finish_reason", "stop")}
    return f"turn {messages} | {tokens} {_fields(unusual)}".rstrip()


def _fields(fields: Line) -> str:
    named = {name: value for name, value in fields.items() if (name, value) != ("sid", "s")}
    return " ".join(f"{name}={brief(value, 70)}" for name, value in named.items())


def _message(message: Line | str | None) -> str:
    if isinstance(message, str):
        return message
    if message and message.keys() == {"role", "content"} and isinstance(content := message["content"], str):
        letter = LETTERS.get(str(message["role"]))
        if letter:
            return f"{letter}:{content if content.isalnum() and len(content) < 40 else brief(content, 60)}"
    return brief(message, 400)


def _specified_tree(trace: Sequence[Line]) -> Sequence[TreeEntry]:
    if not trace or trace[-1]["op"] not in ("get_trajectory", "tree"):
        return ()
    decoder, oracle = Decoder(), Oracle()
    *before, last = (decoder.decode(line).operation for line in trace)
    for operation in before:
        oracle.follow(operation)
    assert isinstance(last, (GetTrajectory, Tree))
    return tree(oracle.managers[last.manager], last.sid)


def _tree(nodes: Sequence[TreeEntry]) -> Iterator[str]:
    depths: list[int] = []
    for node in nodes:
        depths.append(0 if node.parent is None else depths[node.parent] + 1)
        note = f" #{node.turn_index}" if node.turn_index else " (merged)" if "merged_rewrite" in node.metadata else ""
        yield "  " * min(depths[-1], 12) + shorten(_message(to_plain(node.message)), 100) + note
