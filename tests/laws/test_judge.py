"""The judge shares prefixes and matches whole stretches. It must say what the literal reading of the laws says."""

import gc
import math
import struct
from collections import Counter
from itertools import combinations_with_replacement, permutations, product
from random import Random

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.laws.literal import (
    NOT_STOPPED_NORMALLY,
    is_clean_chain,
    is_well_shaped,
    leaves_last_turn_untrained,
    pair_steps,
    trained_steps,
)
from trajspec import Tokens, TurnRecord, freeze
from trajspec_conformance.check.garbage import rare_garbage_scans
from trajspec_conformance.manager.export_laws import CUT_SHORT, judge_export
from trajspec_conformance.manager.steps import Channels, Source, match_steps
from trajspec_conformance.trace.answers import Row
from trajspec_conformance.trace.operations import RecordTurn

USER, ASSISTANT = {"role": "user"}, {"role": "assistant"}
(OTHER_NAN,) = struct.unpack(">d", bytes.fromhex("fffc000000000000"))
# The members of a group are one logprob in float32. -0.1 and -0.10000001 are neighbours there.
ALIKE = [(0.0, -0.0, -1e-60), (math.nan, OTHER_NAN), (-0.1, -0.1000000001), (-0.10000001,), (-math.inf, -1e300)]
IDS = [0, 1, 256]  # Packed, these sort in another order.
FINISH_REASONS = [*NOT_STOPPED_NORMALLY, "tool_calls", "LENGTH", "max_to\N{KELVIN SIGN}ens", ""]


def _logprobs(random, groups):
    return [random.choice(group) for group in groups]


def _session(random):
    """Turns that mostly continue, repeat or drift from an earlier one, each with the groups of its logprobs."""
    turns = []
    for _ in range(random.randint(0, 4)):
        history, prompt = [USER], random.choices(IDS, k=random.randint(0, 2))
        output = random.choices(IDS, k=random.randint(0, 3))
        groups, kind = random.choices(ALIKE, k=len(output)), random.choice(["new", "retry", "drift", *["next"] * 3])
        if turns and kind != "new":
            earlier, its_groups = turns[-1] if random.random() < 0.7 else random.choice(turns)
            history = [*earlier.prompt_messages, earlier.response_message or ASSISTANT]
            prompt = [*earlier.turn.tokens][: random.randint(0, 6) if kind == "drift" else None] + prompt
            if kind == "retry":
                prompt, output = earlier.turn.prompt_ids, earlier.turn.output_ids
                groups = its_groups if random.random() < 0.6 else random.choices(ALIKE, k=len(output))
        logprobs = _logprobs(random, groups) if random.random() < 0.8 else []
        mask = random.choices([0, 1], k=len(output)) if random.random() < 0.1 else None
        turn = TurnRecord(prompt, output, random.choice(["stop"] * 30 + FINISH_REASONS), logprobs, output_mask=mask)
        reply = random.choice([*[ASSISTANT] * 10, USER, None])
        turns.append((RecordTurn(sid="s", turn=turn, prompt_messages=history, response_message=reply), groups))
    return turns


def _sample(random, turns):
    """A turn's tokens, with some of the turns that they contain trained, and perhaps one thing spoiled."""
    last = random.choice(turns)[0].turn.tokens if turns else Tokens.of([1])
    tokens, mask, logprobs = list(last), [0] * len(last), _logprobs(random, random.choices(ALIKE, k=len(last)))
    for call, groups in turns:
        if call.turn.tokens.is_prefix_of(last) and random.random() < 0.8:
            span = slice(len(call.turn.prompt_ids), len(call.turn.tokens))
            mask[span], logprobs[span] = [random.choice([1, 1, True, 1.0])] * len(groups), _logprobs(random, groups)
    if tokens and random.random() < 0.4:
        values, choices = random.choice([(tokens, IDS), (mask, [0, 1]), (logprobs, random.choice(ALIKE))])
        values[random.randrange(len(values))] = random.choice(choices)
    start = random.choice([0, 0, random.randint(0, len(tokens))])
    mask, logprobs, length = mask[start:], logprobs[start:], len(tokens) - start
    match random.randrange(80):
        case 0:
            length += random.choice([-1, 1])
        case 1:
            logprobs.append(0.0)
        case 2:
            tokens = tokens[start + 1 :]
        case 3:
            mask[:1] = [random.choice([2, -1, 0.5, math.nan])]
    lists = {"tokens": Tokens.of(tokens), "loss_mask": (*mask,), "rollout_log_probs": (*logprobs,)}
    status = random.choice(["completed"] * 40 + ["truncated", "aborted"])
    return Row(**lists, response_length=length, remove_sample=random.random() < 0.03, status=status)


def _laws_broken(calls, rows, cap):
    """As the literal reading has it, after the judge has been held to it."""
    verdict = judge_export(calls, rows, cap)
    found = {finding.rule for finding in verdict.findings}
    if not all(map(is_well_shaped, rows)):
        assert (found, verdict.untrained) == ({"shape"}, None)
        return found
    literal = pair_steps(calls, rows)
    incomplete = literal.untrained and is_clean_chain(calls, cap)
    laws = {"faithful": literal.unsampled, "once": literal.repeated, "complete": incomplete}
    laws["final"] = leaves_last_turn_untrained(calls, rows, cap) and not (incomplete or literal.unsampled)
    laws["shape"] = not all(is_well_shaped(row, cap) for row in rows)
    assert found == {law for law, steps in laws.items() if steps}
    assert verdict.untrained.total() == len(literal.untrained)
    assert all(count <= len(calls[turn].turn.output_ids) for turn, count in verdict.untrained.items())

    channels = Channels.of([call.turn for call in calls], rows)
    match = match_steps(
        [Source.sampled(call.turn, channels) for call in calls], [Source.trained(row, channels) for row in rows]
    )
    steps = {(number, len(step.through) - 1): step for number, row in enumerate(rows) for step in trained_steps(row)}
    assert Counter(map(steps.get, match.unsampled)) == Counter(literal.unsampled)
    # Which of two steps goes without, when one without a logprob could back either, is not fixed.
    assert Counter(steps[place].through for place in match.repeated) == Counter(one.through for one in literal.repeated)
    return found


def test_the_judge_excuses_the_finish_reasons_that_lean_does():
    assert set(CUT_SHORT) == set(NOT_STOPPED_NORMALLY)


def test_the_judge_agrees_with_the_literal_laws():
    seen = Counter()

    # Hypothesis draws only the seed: drawing each choice would cost far more than the comparison does.
    @settings(derandomize=True, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck))
    @given(st.randoms(use_true_random=True))
    def compare(random):
        for _ in range(40):
            turns = _session(random)
            rows = [_sample(random, turns) for _ in range(random.randint(0, 3))]
            cap = random.choice([0, 0, random.randint(1, 9)])
            seen.update(_laws_broken([call for call, _ in turns], rows, cap) or ["none"])

    compare()
    assert min(seen[outcome] for outcome in ("none", "shape", "faithful", "once", "complete", "final")) >= 100


def test_turns_with_different_channels_each_back_their_own_step():
    """Two retries sample one step. The sample of the first matches both, so it must not take the second's backer."""
    turns = [TurnRecord([1], [2], "stop", [-0.5]), TurnRecord([1], [2], "stop", channels={"routes": [None]})]
    calls = [RecordTurn(sid="s", turn=turn, prompt_messages=[USER], response_message=ASSISTANT) for turn in turns]
    rows = [
        Row(tokens=Tokens.of([1, 2]), loss_mask=(1,), rollout_log_probs=(logprob,), channels=freeze({"routes": [None]}))
        for logprob in (-0.5, 0.0)
    ]
    verdict = judge_export(calls, rows, 0)
    assert (verdict.findings, verdict.untrained.total()) == ([], 0)
    assert [finding.rule for finding in judge_export(calls, [*rows, rows[0]], 0).findings] == ["once"]


def test_the_judge_finds_the_largest_backing():
    """For any three turns that sample one step, each with any of two channels, and any three samples that train it."""

    def source(values):
        return Source(Tokens.of([1]), [(0, 1)], channels=[() if value is None else (value,) for value in values])

    def matches(sampled, trained):
        return all(value in (None, other) for value, other in zip(sampled, trained, strict=True))

    for turns in combinations_with_replacement(product([None, 0, 1], repeat=2), 3):
        for samples in product(product([0, 1], repeat=2), repeat=3):
            most = max(sum(map(matches, order, samples)) for order in permutations(turns))
            match = match_steps([*map(source, turns)], [*map(source, samples)])
            assert match.untrained.total() == len(match.unsampled + match.repeated) == 3 - most


def test_a_verdict_leaves_nothing_for_the_garbage_collector():
    """The command seldom runs it, so the memory of an audit would grow with the sessions."""
    random = Random(0)
    sessions = [_session(random) for _ in range(50)]
    exports = [([call for call, _ in turns], [_sample(random, turns)]) for turns in sessions]
    with rare_garbage_scans():
        gc.collect()
        for calls, rows in exports:
            judge_export(calls, rows, 0)
        assert gc.collect() == 0
