"""Every claim holds on every small session. `spec/07-laws.md` has these bounds."""

import pytest

from tests.laws.claims import FALSE_ON_EXPORT, FALSE_ON_RECORD
from tests.laws.sessions import Bound, Refuted, check_all, sequences
from trajspec import Rule

REWRITES = ["u", "ua", "ub"]
BRANCHES = [*REWRITES, "uaa", "uab"]

QUICK = {
    "two-turns": Bound(
        turns=2,
        histories=REWRITES,
        prompts=sequences("12", 2),
        outputs=["", "1", "12"],
        thresholds=[0, 2],
        caps=[0, 2, 3],
    ),
    "three-turns": Bound(turns=3, histories=BRANCHES, prompts=["1", "11", "12"], thresholds=[0, 1, 2], caps=[0, 2]),
}
SLOW = {
    "long-turns": Bound(
        turns=2,
        histories=REWRITES,
        prompts=sequences("12", 3),
        outputs=["", "1", "11", "12"],
        thresholds=range(4),
        caps=range(6),
    ),
    "three-wide": Bound(
        turns=3, histories=BRANCHES, prompts=sequences("12", 2), outputs=["", "1"], thresholds=[0, 1, 2], caps=[0, 2]
    ),
    "four-turns": Bound(
        turns=4, histories=[*BRANCHES, "uaaa"], prompts=["1", "11", "12", "111"], thresholds=[0, 2], caps=[0, 3]
    ),
    "odd-messages": Bound(
        turns=3,
        histories=["u" + rest for rest in sequences("uab", 2)],
        replies="au-",
        prompts=["1", "11"],
        thresholds=[0, 2],
        caps=[0, 2],
    ),
    "no-logprobs": Bound(
        turns=3,
        histories=BRANCHES,
        prompts=["1", "11", "12"],
        with_logprobs=[True, False],
        thresholds=[0, 2],
        caps=[0, 2],
    ),
}
BOUNDS = [*QUICK, *(pytest.param(name, marks=pytest.mark.slow) for name in SLOW)]
DECISIONS = {rule for rule in Rule if rule.startswith(("rewrite.", "drift.", "cut."))} | {Rule.EXPORT_SHARED}


def test_every_claim_holds_within_the_quick_bounds_and_they_reach_every_decision():
    assert {rule for name, bound in QUICK.items() for rule in _check(name, bound)} >= DECISIONS


@pytest.mark.slow
@pytest.mark.parametrize("name", SLOW)
def test_every_claim_holds(name):
    _check(name, SLOW[name])


@pytest.mark.parametrize("name", BOUNDS)
@pytest.mark.parametrize(
    ("on_record", "on_export"), [(FALSE_ON_RECORD, []), ([], FALSE_ON_EXPORT)], ids=["record", "export"]
)
def test_a_false_claim_is_refuted(name, on_record, on_export):
    with pytest.raises(Refuted) as caught:
        check_all((QUICK | SLOW)[name], on_record, on_export)
    assert caught.value.args[0] == [claim for claim, _ in on_record + on_export]


def _check(name, bound):
    seen = check_all(bound)
    print(f"{name}: {seen['sessions']} sessions, {seen['exports']} exports")
    assert seen["exports"] == bound.size * len(bound.thresholds) * len(bound.caps)
    return seen
