"""Waivers, deviations, capabilities and seeds. Most run the golden cases only, which is where these are decided."""

import pytest

from tests import support
from tests.faults import catalogue
from tests.faults.wrappers import Variant, exports, samples
from trajspec_conformance import EVERYTHING, CannotJudge
from trajspec_conformance.check.suite import SEARCH
from trajspec_conformance.check.waivers import Waiver, read_waivers
from trajspec_conformance.manager.cases.golden import golden_cases
from trajspec_conformance.manager.oracle import Oracle
from trajspec_conformance.render.check_files import as_json


def check(adapter, *waived, cases=None, **options):
    waivers = [Waiver(rule, "on purpose") for rule in waived]
    return support.check(adapter, waivers=waivers, cases=cases or golden_cases(), **options)


def found(causes):
    return [(one.finding.rule, one.finding.kind) for one in causes]


def test_a_waived_rule_shows_and_passes():
    report = check(catalogue.divides_reward, "export.whole-reward")
    assert found(report.failures) == []
    assert found(report.waived) == [("export.whole-reward", "mismatch")]


def test_the_search_goes_on_past_a_waiver():
    both = Variant(catalogue.DIVIDES_REWARD, *catalogue.never_merges.wrappers)
    assert found(check(both, "export.whole-reward").failures) == [("rewrite.short-merges", "mismatch")]


def test_a_waiver_of_one_decision_hides_no_other():
    both = Variant(*catalogue.never_realigns.wrappers, *catalogue.merges_the_latest_of_several.wrappers)
    assert found(check(both, "drift.short-reply-realigns").failures) == [("rewrite.ambiguous-forks", "mismatch")]


def test_a_fork_with_its_own_equality_is_still_checked_on_rewrites():
    assert found(check(catalogue.ignores_reasoning, "match.different-branches").failures) == []
    both = Variant(*catalogue.ignores_reasoning.wrappers, *catalogue.never_merges.wrappers)
    assert found(check(both, "match.different-branches").failures) == [("rewrite.short-merges", "mismatch")]


def test_a_waived_rule_does_not_waive_the_laws():
    report = check(catalogue.FAULTS["trains_shared_turns_again"][1], "export.shared-turn-once")
    assert found(report.failures) == [("once", "law")]


def test_a_needless_or_misspelt_waiver_fails():
    report = check(Variant(), "export.whole-reward", "export.whole-rewards")
    assert found(report.failures) == [("export.whole-reward", "waiver"), ("export.whole-rewards", "waiver")]
    assert "did you mean export.whole-reward?" in report.failures[1].finding.message


def test_a_waiver_of_a_general_rule_cannot_cover_for_a_specific_one():
    assert not check(catalogue.merges_the_latest_of_several, "export.layout").ok


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('[[waiver]]\nrule = "a"', "reason"),
        ('[[waiver]]\nrule = "a"\nreason = " "', "gives no reason"),
        ('[[waivers]]\nrule = "a"\nreason = "b"', "unknown key 'waivers'"),
        ("rule =", "line 1|end of document"),
    ],
)
def test_a_bad_waiver_file_names_its_fault(tmp_path, text, cause):
    (tmp_path / "waivers.toml").write_text(text)
    with pytest.raises(CannotJudge, match=cause):
        read_waivers(tmp_path / "waivers.toml")


def test_a_waiver_file_saved_on_windows_reads_the_same(tmp_path):
    (tmp_path / "waivers.toml").write_bytes('\ufeff[[waiver]]\r\nrule = "a"\r\nreason = "é"\r\n'.encode())
    assert read_waivers(tmp_path / "waivers.toml") == (Waiver("a", "é"),)


@pytest.mark.parametrize("level", ["exact", "laws"])
def test_an_excused_deviation_shows_and_a_fixed_one_is_told(level):
    report = check(Variant(catalogue.keeps_empty_samples(), **catalogue.EXCUSED), level=level)
    assert found(report.failures) == []
    assert found(report.known_deviations) == [("cut-leaves-empty-sample", "deviation")]
    assert report.fixed_deviations == ("deep-session-overflows-stack",)


def test_a_deviation_that_does_not_exist_cannot_be_excused():
    with pytest.raises(CannotJudge, match="no known deviation is called anything-goes"):
        check(Variant(known_deviations={"anything-goes"}))


def test_what_is_not_declared_is_unsupported_and_what_is_declared_must_be_answered():
    no_reward = exports(lambda rows, _: [{name: row[name] for name in row if name != "reward"} for row in rows])
    report = check(Variant(no_reward, supports=EVERYTHING - {"reward"}))
    assert (report.ok, report.unsupported) == (True, {"literals": (), "reward": ("export.whole-reward",)})
    assert found(check(Variant(no_reward), fail_fast=True).failures) == [("export.whole-reward", "mismatch")]


@pytest.mark.parametrize(
    "rule",
    [
        "session.drop",
        "threshold.default",
        "export.any-depth",
        "export.whole-reward",
        "export.status-completed",
        "export.extra-metadata",
        "flag.truncated",
        "flag.use-tool",
        "flag.ill-formed",
    ],
)
def test_a_supported_rule_that_is_never_reached_fails_the_suite(rule):
    def applies(case):
        oracle = Oracle()
        return any(rule in oracle.follow(operation).rules for operation in case.operations)

    failures = found(check(Variant(), cases=[case for case in golden_cases() if not applies(case)]).failures)
    assert (rule, "unreached") in failures and len(failures) <= 2


def test_the_machine_alone_finds_and_shrinks_a_fault_the_same_way_for_a_seed():
    def search(seed):
        return check(catalogue.merges_the_latest_of_several, cases=[SEARCH], seed=seed, fail_fast=True)

    report = search(1)
    (failure,) = report.failures
    assert failure.finding.rule == "rewrite.ambiguous-forks"
    assert [operation.op for operation in failure.witness].count("record_turn") == 3
    assert as_json(search(1)) == as_json(report) != as_json(search(2)).replace('"seed": 2', '"seed": 1')


def test_a_wrong_field_does_not_stop_the_others_being_checked():
    report = check(Variant(samples(lambda *_: {"status": "pending", "label": "x"})))
    assert sorted(found(report.failures)) == [
        ("export.inherited-fields", "mismatch"),
        ("export.status-completed", "mismatch"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("supports", "fixed"),
    [
        *(({name}, None) for name in ("cut", "metadata", "threshold", "intake")),
        (set(), 0),
        ({"tree", "branches"}, 1),
        ({"index", "group_index", "prompt", "label"}, None),
    ],
    ids=lambda value: "+".join(sorted(value)) if isinstance(value, set) else str(value),
)
def test_a_right_manager_reaches_every_rule_that_it_supports(supports, fixed):
    wrappers = [] if fixed is None else [catalogue.default_threshold(fixed)]
    assert support.check(Variant(*wrappers, supports=supports, fixed_threshold=fixed)).failures == ()
