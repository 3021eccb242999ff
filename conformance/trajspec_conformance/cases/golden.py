"""The golden cases: the specification's examples, and the `.cases` files beside this one."""

from functools import cache
from pathlib import Path

from trajspec import Rule
from trajspec_conformance.cases.notation import parse_cases
from trajspec_conformance.cases.script import Script
from trajspec_conformance.judges.blame import SUSPECTS, rank
from trajspec_conformance.judges.oracle import Oracle
from trajspec_conformance.spec_text import examples
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.codec import Decoder, to_plain


@cache
def golden_cases() -> list[Script]:
    files = [path.read_text(encoding="utf-8") for path in sorted(Path(__file__).parent.glob("*.cases"))]
    return sorted((case for text in (*examples("case"), *files) for case in parse_cases(text)), key=_generality)


def as_trace(case: Script) -> list[Line]:
    """With whole answers: its author states what the case is about, and the reference fills in the rest."""
    decoder, oracle = Decoder(), Oracle()
    answers = (to_plain(oracle.follow(decoder.decode(line).operation).answer) for line in case.lines)
    return [line | ({"expect": answer} if answer else {}) for line, answer in zip(case.lines, answers, strict=True)]


def _generality(case: Script) -> tuple[int, bool, int]:
    """A case runs after those of every rule that it leans on, so the first to fail is about the broken rule."""
    decoder, oracle = Decoder(), Oracle()
    leans_on = {rule for line in case.lines for rule in oracle.follow(decoder.decode(line).operation).suspects}
    leans_on.update(Rule.CUT_TRUNCATES for line in case.lines if "max_sample_tokens" in line)
    if Rule.FLAG_ILL_FORMED not in case.rules[:1] and any("ill_formed" in line.get("turn", ()) for line in case.lines):
        leans_on.add(SUSPECTS[-1])  # An implementation without the field crashes, and its own cases should say so.
    highest = max(map(rank, leans_on))
    return highest, rank(case.rules[0]) != highest, len(case.lines)
