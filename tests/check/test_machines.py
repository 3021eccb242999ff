"""The public machines are ordinary Hypothesis machines."""

import pytest
from hypothesis import HealthCheck, Phase, seed, settings
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from tests.faults import catalogue
from tests.faults.wrappers import Variant, samples
from trajspec_conformance import state_machine, strategies

QUICK = settings(max_examples=8, stateful_step_count=6, deadline=None, database=None)


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(machine, **changes):
    chosen = settings(QUICK, suppress_health_check=list(HealthCheck), **changes)
    run_state_machine_as_test(seed(0)(machine), settings=chosen)


@pytest.mark.parametrize("name", ["reference", "agentcore", "agentcore-openai"])
def test_a_right_implementation_passes_with_its_deviations(name):
    machine = state_machine(name)
    assert issubclass(machine, RuleBasedStateMachine)
    run(machine)


@pytest.mark.slow
def test_a_failure_is_shrunk_and_shown_as_check_shows_it():
    with pytest.raises(AssertionError, match=r"export\.inherited-fields \(mismatch\)") as raised:
        run(state_machine(catalogue.loses_label), max_examples=100)
    notes = "\n".join(raised.value.__notes__)
    assert notes.count("\nstate.") < 8 and notes.count("    turn ") + notes.count("\n  turn ") == 1


def test_a_waiver_is_honoured(tmp_path):
    (tmp_path / "waivers.toml").write_text('[[waiver]]\nrule = "export.status-completed"\nreason = "ours"')
    pending = Variant(samples(lambda *_: {"status": "pending"}))
    run(state_machine(pending, waivers="waivers.toml"))
    with pytest.raises(AssertionError, match="status-completed"):
        run(state_machine(pending), phases=[Phase.generate])


def test_a_rule_of_a_subclass_finds_what_no_other_would():
    secret = 2**30 + 12345
    hidden = state_machine(Variant(samples(lambda row, _: {"status": "odd"} if row["tokens"][0] == secret else {})))

    class Mine(hidden):
        @rule(asked=strategies.messages("user"), output=strategies.tokens(), metadata=strategies.metadata)
        def open_with_our_token(self, asked, output, metadata):
            self.export()
            self.call([asked], {"role": "assistant", "content": "a"}, [int(str(secret))], output, metadata=metadata)
            assert self.latest.output == output

    with pytest.raises(AssertionError, match="status-completed"):
        run(Mine, max_examples=200, phases=[Phase.generate])


def test_a_gateway_that_does_not_wait_fails():
    with pytest.raises(AssertionError, match="mismatch"):
        machine = state_machine("tests.lifecycle.catalogue:does_not_wait", in_process=True)
        run(machine, max_examples=200, stateful_step_count=15, phases=[Phase.generate])


def test_a_misspelt_argument_is_refused():
    with pytest.raises(TypeError, match="sourc"):
        state_machine("reference", sourc=".")
