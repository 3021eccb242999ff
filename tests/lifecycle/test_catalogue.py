"""A check fails each faulty gateway for the right reason, and passes the sound ones."""

import pytest

from tests import support
from tests.lifecycle import catalogue
from tests.lifecycle.catalogue import FAULTS
from tests.lifecycle.sound_gateway import Adapter, SoundGateway
from tests.lifecycle.sound_variants import ABOUT_STOPPING
from tests.support import blamed, check_only
from trajspec.lifecycle import Rule
from trajspec_conformance.check.suite import SEARCH
from trajspec_conformance.check.waivers import Waiver
from trajspec_conformance.lifecycle.cases.golden import golden_cases
from trajspec_conformance.lifecycle.cases.probes import bystanders, races
from trajspec_conformance.lifecycle.deviations import DEVIATIONS, LOST_ABORT, OVERLAP, UNDELIVERED
from trajspec_conformance.lifecycle.laws import LAWS


def check(gateway_type, *, about=None, excused=DEVIATIONS, **options):
    """A whole check, or only the golden cases that name one of `about`. Each gateway is excused slime's deviations."""
    adapter = Adapter(gateway_type, excused)
    if about is None:
        return support.check(adapter, **options)
    return check_only(adapter, [case for case in golden_cases() if set(about).intersection(case.rules)], **options)


def test_every_rule_and_law_has_a_fault():
    rules, laws = map(set, zip(*FAULTS.values(), strict=True))
    assert set(Rule) <= rules and set(LAWS) <= laws


@pytest.mark.parametrize("fault", [one for one in FAULTS if one is not catalogue.DropResetsEveryCount])
def test_the_cases_of_its_rule_catch_a_fault(fault):
    rule, _ = FAULTS[fault]
    (failure,) = check(fault, about=[rule if rule in set(Rule) else Rule.FINISH_EXPORTS], fail_fast=True).failures
    assert failure.finding.rule == rule and len(failure.witness) <= 8


@pytest.mark.slow
@pytest.mark.parametrize("fault", FAULTS)
def test_a_whole_check_blames_the_rule_first(fault):
    (failure,) = check(fault, fail_fast=True).failures
    assert failure.finding.rule == FAULTS[fault][0] and len(failure.witness) <= 8


@pytest.mark.slow
@pytest.mark.parametrize("fault", [fault for fault, (_, law) in FAULTS.items() if law])
def test_the_laws_alone_catch_an_unsafe_fault(fault):
    (failure,) = check(fault, level="laws", fail_fast=True).failures
    assert failure.finding.rule == FAULTS[fault][1]


@pytest.mark.parametrize(
    "fault",
    [catalogue.RecordsTwice, catalogue.ExportsAgain, catalogue.Reopens, catalogue.DoesNotWait, catalogue.NeverGivesUp],
)
def test_each_law_can_fail_by_itself(fault):
    rule, law = FAULTS[fault]
    assert check(fault, about=[rule], level="laws", fail_fast=True).failures[0].finding.rule == law


def test_recording_before_the_reply_is_one_cause():
    report = check(
        catalogue.RecordsBeforeItStreams,
        about=[Rule.REPLY_RECORDED, *(one for one in Rule if one.startswith("disconnect."))],
    )
    assert support.blamed(report.failures) == ["reply.is-recorded"]


def test_a_wait_on_the_wrong_loop_is_not_blamed_on_a_deviation_beside_it():
    class Both(catalogue.WaitsOnTheWrongLoop, catalogue.AbortsAtTheRouter):
        pass

    cases = [case for case in races() if case.name.startswith("race/fail-cancellation-true-stream-false")]
    rules = blamed(check_only(Adapter(Both, DEVIATIONS), cases).failures)
    assert rules and Rule.BACKEND_LOST not in rules


def test_a_sound_gateway_passes_and_is_told_that_it_needs_no_excuse():
    report = check(SoundGateway)
    assert report.ok and report.fixed_deviations == tuple(sorted(DEVIATIONS)) and set(Rule) <= report.exercised.keys()


@pytest.mark.parametrize(
    "about", [[Rule.CLOSE_TIMEOUT, Rule.CLOSE_FIRST_DECIDES], pytest.param(None, marks=pytest.mark.slow)]
)
def test_a_roundabout_gateway_passes(about):
    report = check(catalogue.Roundabout, about=about, excused=())
    assert report.ok and len(report.cases) > 10


@pytest.mark.parametrize("level", ["exact", "laws"])
@pytest.mark.parametrize(
    ("gateway_type", "deviation"),
    [(catalogue.LaterCallsActAtOnce, OVERLAP), (catalogue.RecordsUnstreamedRepliesFirst, UNDELIVERED)],
)
def test_a_deviation_passes_only_where_it_is_excused(gateway_type, deviation, level):
    excused = check(gateway_type, about=DEVIATIONS, level=level)
    assert excused.ok and [one.finding.rule for one in excused.known_deviations] == [deviation]
    for options in ({"strict": True}, {"excused": DEVIATIONS - {deviation}}):
        failures = check(gateway_type, about=[deviation], level=level, **options).failures
        assert [(one.finding.rule, one.finding.kind) for one in failures] == [(deviation, "deviation")]


def test_an_abort_that_stops_at_the_router_passes_only_where_it_is_excused():
    excused = check(catalogue.AbortsAtTheRouter, about=ABOUT_STOPPING)
    assert excused.ok and [one.finding.rule for one in excused.known_deviations] == [LOST_ABORT]
    (failure,) = check(catalogue.AbortsAtTheRouter, about=ABOUT_STOPPING, excused=()).failures
    assert failure.finding.rule == LOST_ABORT and "404, and its generation runs on" in failure.finding.message


def test_a_waiver_excuses_its_rule_and_the_check_goes_on_past_it():
    class Both(catalogue.RoutesNothing, catalogue.DecodesOnlyTrainedTokens):
        pass

    report = check(Both, about=[Rule.FINISH_RESPONSE_TEXT], waivers=[Waiver(Rule.REQUEST_ROUTING_KEY, "one backend")])
    assert [one.finding.rule for one in report.waived] == [Rule.REQUEST_ROUTING_KEY]
    assert [one.finding.rule for one in report.failures] == [Rule.FINISH_RESPONSE_TEXT]


def test_state_that_leaks_between_sessions_is_caught():
    failures = check_only(Adapter(catalogue.DropResetsEveryCount), bystanders(), fail_fast=True).failures
    assert blamed(failures) == [Rule.CAP_REFUSES]


def test_the_search_alone_finds_a_race_and_shrinks_it():
    (failure,) = check_only(Adapter(catalogue.DoesNotWait), [SEARCH], fail_fast=True).failures
    assert failure.finding.rule == Rule.CLOSE_WAITS
    assert [one.op for one in failure.witness] in (["reset", "request", "finish"], ["reset", "request", "drop"])
