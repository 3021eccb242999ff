"""Each law and theorem of the specification has its claims, and each claim can fail."""

import pytest
from attrs import evolve

from tests.laws import claims
from tests.laws.claims import ASSISTANT, ON_EXPORT, ON_RECORD, OTHER_SID, SID, USER, Exported, Recorded, broken, tags
from trajspec import Call, Manager, Merge, Session, Tokens, Transition, TurnRecord
from trajspec_conformance.manager.laws import LAWS
from trajspec_conformance.spec_text import examples, rule_texts
from trajspec_conformance.trace.notation.sessions import parse_cases

CALL = Call(turn=TurnRecord([1], [2, 3], "stop", tags(1, 2)), prompt_messages=[USER], response_message=ASSISTANT)


def test_the_chapter_states_exactly_what_is_checked():
    stated = {name for name, text in rule_texts().items() if text.chapter == "07-laws.md"}
    assert stated == {name for name, _ in ON_RECORD + ON_EXPORT}
    assert {name for name in stated if not name.startswith("theorem.")} == set(LAWS)
    assert {name for name in rule_texts() if name.startswith("theorem.")} <= stated
    assert all("**Proof.**" in rule_texts()[name].text for name in stated)


def test_each_law_has_an_example():
    cases = [case for text in examples("case") for case in parse_cases(text) if case.name.startswith("law-")]
    assert {rule for case in cases for rule in case.rules} >= set(LAWS)


def _with_sample(**changes):
    return lambda export: evolve(export, samples=(evolve(export.samples[0], **changes),))


def _with_fate(**changes):
    return lambda export: evolve(export, fates=(evolve(export.fates[0], **changes),))


WRONG_EXPORTS = [
    (claims.shape, _with_sample(response_length=1)),
    (claims.faithful, _with_sample(tokens=Tokens.of([9, 2, 3]))),
    (claims.once, lambda export: evolve(export, samples=export.samples * 2)),
    (claims.complete, _with_sample(loss_mask=(1, 0))),
    (claims.final, _with_sample(loss_mask=(0, 1))),
    (claims.rewarded, _with_sample(reward=0.0)),
    (claims.attributed, _with_sample(group_index=7)),
    (claims.attributed, _with_sample(rollout_id=None)),
    (claims.an_export_is_isolated, _with_sample(reward=1.0)),
    (claims.tokens_are_conserved, _with_fate(trained=1, realign=1)),
    (claims.tokens_are_conserved, _with_fate(cut=1)),
    (claims.tokens_are_conserved, _with_fate(cut=1, rewrite=-1)),
    (claims.tokens_are_conserved, lambda export: evolve(export, fates=())),
    (claims.threshold_zero_loses_nothing, _with_sample(loss_mask=(0, 1))),
    (claims.export_consumes_session, lambda export: evolve(export, manager=Manager(0))),
    (claims.clean_chain_is_one_sample, lambda export: evolve(export, samples=())),
    (claims.cut_only_truncates, _with_sample(status="truncated")),
]


def _with_session(change):
    return lambda step: evolve(step, manager=Manager(0, {**step.manager.sessions, SID: change(step.after)}))


_MERGED = _with_session(lambda one: evolve(one, merges=(Merge(one.nodes[-1].generation, None, ASSISTANT, 2),)))
WRONG_TURNS = [
    (claims.a_clean_call_extends_the_line, _with_session(lambda one: evolve(one, nodes=one.nodes[:-1]))),
    (claims.threshold_zero_merges_nothing, _MERGED),
    (claims.sessions_stay_valid, _MERGED),
    (claims.sessions_stay_valid, lambda step: evolve(step, call=evolve(CALL, turn=TurnRecord([], [], "stop")))),
    (claims.a_turn_is_isolated, lambda step: evolve(step, manager=Manager(0, {SID: step.after, OTHER_SID: Session()}))),
]


@pytest.fixture
def recorded():
    return Recorded.by(0, Session(), CALL)


@pytest.mark.parametrize(("claim", "spoil"), WRONG_EXPORTS)
def test_a_claim_fails_on_a_wrong_export(recorded, claim, spoil):
    (step,) = Exported.at_each([0], 0, recorded.after, (CALL,))
    assert broken(ON_EXPORT, step) == []
    assert not claim(evolve(step, export=spoil(step.export)))


@pytest.mark.parametrize(("claim", "spoil"), WRONG_TURNS)
def test_a_claim_fails_on_a_wrong_turn(recorded, claim, spoil):
    assert broken(ON_RECORD, recorded) == []
    assert not claim(spoil(recorded))


def test_the_claim_about_rejection_fails_if_nothing_is_rejected(recorded, monkeypatch):
    monkeypatch.setattr("trajspec.record_turn", lambda manager, *_: Transition(manager, frozenset()))
    assert not claims.a_rejected_turn_changes_nothing(recorded)


def test_every_claim_is_seen_to_fail():
    failing = {claim for claim, _ in WRONG_EXPORTS + WRONG_TURNS} | {claims.a_rejected_turn_changes_nothing}
    assert failing == {claim for _, claim in ON_RECORD + ON_EXPORT}
