"""One cause on one screen: the rule, the session, its tree, and where the answer goes wrong."""

from collections.abc import Iterator, Sequence
from itertools import zip_longest
from textwrap import shorten

from trajspec import TreeEntry, tree
from trajspec_conformance.check.finding import Finding
from trajspec_conformance.check.report import Cause
from trajspec_conformance.manager.oracle import Oracle
from trajspec_conformance.render.text import one_line
from trajspec_conformance.spec_text import rule_texts
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.notation.schedules import write_move
from trajspec_conformance.trace.notation.sessions import write_message, write_operation
from trajspec_conformance.trace.operations import GetTrajectory, Operation, Reset, Tree
from trajspec_conformance.trace.plain import brief
from trajspec_conformance.words import counted, elided

WINDOW = 7
"""Tokens shown on each side of the first difference."""
MOST_LINES = 12
OUTCOME_NOTES = {
    "unsupported": "needs a capability that the implementation lacks",
    "excused": "shows a known deviation or a waived rule",
}


def headline(cause: Cause) -> str:
    return f"{cause.finding.rule} ({cause.finding.kind})"


def pointer(cause: Cause, shown_in: str) -> str:
    """For a case that fails for a cause which another case shows in full."""
    return one_line(f"same cause as {shown_in}: {cause.finding.rule}")


def describe(cause: Cause, replay: str | None = None, *, with_tree: bool = False) -> list[str]:
    """`replay` is the command that shows it again."""
    lines = explain(cause.finding)
    if cause.needs:
        lines.append(f"it goes away without: {'; '.join(cause.needs)}")
    if cause.laws:
        lines.append(f"unsafe to train on: it breaks {', '.join(cause.laws)}")
    if cause.reason:
        lines.append(f"waived: {cause.reason}")
    if cause.witness:
        more = f", and {counted(cause.occurrences - 1, 'more answer')}" if cause.occurrences > 1 else ""
        lines += [f"session (from {cause.case}{more}):", *_indented(_session(cause.witness))]
    if with_tree and cause.finding.kind != "difference" and (nodes := _specified_tree(cause.witness)):
        lines += ["specified tree:", *_indented(list(_tree(nodes)))]
    return [*lines, f"replay: {replay}"] if replay else lines


def explain(finding: Finding) -> list[str]:
    rule = rule_texts().get(finding.rule)
    stated = [f"rule: {rule.sentence}"] if rule else []
    return [*stated, f"found: {finding.message}", *_aligned(finding)]


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in elided(lines, MOST_LINES)]


def _aligned(finding: Finding) -> Iterator[str]:
    names = ("earlier", "current") if finding.kind == "difference" else ("expected", "actual")
    rows = {name: row for name, row in zip(names, (finding.expected, finding.actual), strict=True) if row}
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
    return ["."] * row.response_start + [
        "01"[int(value)] if value in (0, 1) else brief(value, 20) for value in row.loss_mask
    ]


def _session(witness: Sequence[Operation]) -> list[str]:
    is_schedule = isinstance(witness[0], Reset) and witness[0].gateway is not None
    return list(map(write_move if is_schedule else write_operation, witness))


def _specified_tree(witness: Sequence[Operation]) -> Sequence[TreeEntry]:
    if not witness or not isinstance(last := witness[-1], (GetTrajectory, Tree)):
        return ()
    oracle = Oracle()
    for operation in witness[:-1]:
        oracle.follow(operation)
    return tree(oracle.managers[last.manager], last.sid)


def _tree(nodes: Sequence[TreeEntry]) -> Iterator[str]:
    depths: list[int] = []
    for node in nodes:
        depths.append(0 if node.parent is None else depths[node.parent] + 1)
        note = f" #{node.turn_index}" if node.turn_index else " (merged)" if "merged_rewrite" in node.metadata else ""
        yield "  " * min(depths[-1], 12) + shorten(write_message(node.message), 100) + note
