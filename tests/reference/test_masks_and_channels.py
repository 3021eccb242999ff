"""A turn's own mask and its channels. The turns are made up."""

import pytest
from attrs import asdict, evolve

from tests.reference.builders import CLEAN, DRIFTED, REWRITTEN, after, call, export
from trajspec import Fate, InvalidInput, Sample, Tokens, TurnRecord
from trajspec.samples import mask_over

MASKED = call("u:hi", "a:ok", [1, 2], [10, 11], output_mask=[0, 1], output_log_probs=[-1, -2], channels={"v": [4, 5]})


def test_a_sample_has_them_only_where_it_trains():
    (sample,) = export(after(MASKED, CLEAN), 6).samples
    assert (sample.loss_mask, sample.rollout_log_probs) == ((0, 1, 0, 1), (0, -2, 0, 0))
    assert sample.channels == {"v": (None, 5, None, None)}


@pytest.mark.parametrize(
    ("later", "cap", "fate"),
    [
        (CLEAN, 0, Fate(1, 2, trained=1, masked=1)),
        (CLEAN, 3, Fate(1, 2, cut=1, masked=1)),
        (DRIFTED, 0, Fate(1, 2, realign=1, masked=1, caused_by=2)),
        (REWRITTEN, 0, Fate(1, 2, rewrite=1, masked=1, caused_by=2)),
    ],
)
def test_a_masked_token_has_no_other_fate(later, cap, fate):
    assert export(after(MASKED, later), cap).fates[0] == fate


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"output_mask": [1]}, "output_mask: expected one item for each of the 2 output tokens"),
        ({"output_mask": [1, 1, 1]}, "output_mask: expected one item for each of the 2 output tokens"),
        ({"channels": {"v": [1], "w": [1]}}, "channels.v: expected one item for each of the 2 output tokens"),
        ({"output_mask": [1, 2]}, "output_mask: expected only 0 and 1"),
        ({"channels": {"v": [1, 2], "w": "ab"}}, "channels.w: expected one item for each of the 2 output tokens"),
    ],
)
def test_they_have_to_fit_the_output(fields, message):
    with pytest.raises(InvalidInput) as refusal:
        TurnRecord([1], [10, 11], "stop", **fields)
    assert str(refusal.value) == message


def test_each_may_be_left_out():
    turn = TurnRecord([1], [10, 11], "stop", output_mask=[0, 1], channels={"v": [4, 5]})
    assert (turn.channel("w"), turn.prompt_tokens, turn.completion_tokens) == ((), None, None)
    (sample,) = export(after(evolve(MASKED, turn=turn))).samples
    assert sample.rollout_log_probs == (0, 0)
    fields = asdict(sample, recurse=False)
    del fields["channels"]
    assert Sample(**fields).channels == {}


def test_a_region_may_end_inside_an_output():
    assert mask_over(range(2, 3), [MASKED.turn]) == (0,)


def test_a_longer_sequence_shares_the_blocks_of_its_beginning():
    first = Tokens.of(range(3000))
    longer = first[:2500] + Tokens.of(range(1000))
    assert [one is other for one, other in zip(first.blocks, longer.blocks, strict=False)] == [True, True, False]
    assert list(longer[1020:2502]) == [*range(1020, 2500), 0, 1]


def test_what_is_already_frozen_or_empty_is_kept_as_a_tuple():
    assert (CLEAN.turn.output_mask, TurnRecord([1], [], "stop", output_mask=[]).output_mask) == (None, ())
    assert evolve(CLEAN, prompt_messages=[*CLEAN.prompt_messages]) == CLEAN


def test_an_empty_sequence_and_one_that_ends_with_a_block_are_prefixes():
    whole = Tokens.of(range(3000))
    for length in (0, 1023, 1024, 1025, 2048, 3000):
        part = Tokens.of(range(length))
        assert (len(part), part == whole[:length], part.is_prefix_of(whole)) == (length, True, True)
        assert (part + whole[length:], whole.is_prefix_of(part)) == (whole, length == 3000)
        assert not (part + Tokens.of([7])).is_prefix_of(whole)
    assert not Tokens.of([7, *range(1, 2000)]).is_prefix_of(whole)
    assert whole[2000:1000] == whole[2048:1024] == Tokens()
