"""The case notation means what its legend says."""

import json

import pytest

from trajspec_conformance.manager.cases.golden import golden_cases
from trajspec_conformance.trace.encoding import request_line, trace_line
from trajspec_conformance.trace.notation.grammar import split_fields
from trajspec_conformance.trace.notation.sessions import parse_cases, write_operation
from trajspec_conformance.trace.plain import dumps

QUESTION, REPLY = {"role": "user", "content": "q"}, {"role": "assistant", "content": "x"}


def lines(*body):
    (case,) = parse_cases("\n".join(["case name rule", *body]))
    return [json.loads(dumps(trace_line(operation))) for operation in case.operations]


def last(*body):
    return lines(*body)[-1]


def test_a_file_holds_cases_with_their_names_rules_and_text():
    first, second = parse_cases("// About the file.\n\ncase one a.b c\n// Why.\n\ndrop\n\ncase two d\nexport\n")
    assert (first.name, first.rules, first.text) == ("one", ("a.b", "c"), "case one a.b c\n// Why.\n\ndrop")
    assert [operation.op for operation in first.operations] == ["reset", "drop_session"]
    assert (second.name, second.rules) == ("two", ("d",))


def test_a_reset_is_added_only_where_there_is_none():
    assert lines("drop") == [{"op": "reset", "version": 1}, {"op": "drop_session", "sid": "s"}]
    assert lines("reset threshold=0") == [{"op": "reset", "version": 1, "fork_threshold_tokens": 0}]


def test_a_turn_puts_each_field_in_its_place():
    fields = 'logprobs=[-0.5] ill_formed=true finish_reason="length" sid="a b" manager=1 rejected=true'
    assert last(f"turn u:q -> a:x | 1 2 -> 10 {fields}") == {
        "op": "record_turn",
        "sid": "a b",
        "manager": 1,
        "prompt_messages": [QUESTION],
        "response_message": REPLY,
        "turn": {
            "prompt_ids": [1, 2],
            "output_ids": [10],
            "finish_reason": "length",
            "output_log_probs": [-0.5],
            "ill_formed": True,
        },
        "expect": {"rejected": True},
    }


def test_a_turn_has_a_logprob_for_each_token_unless_they_are_omitted():
    assert len(set(last("turn u:q -> a:x | 1 -> 10 10 10")["turn"]["output_log_probs"])) == 3
    assert "output_log_probs" not in last("turn u:q -> a:x | 1 -> 10 logprobs=omitted")["turn"]


def test_every_part_of_a_turn_may_be_empty():
    line = last("turn -> null | ->")
    assert (line["prompt_messages"], line["response_message"]) == ([], None)
    assert line["turn"]["prompt_ids"] == line["turn"]["output_ids"] == []


def test_messages_are_spelt_named_and_repeated():
    history = last('let odd = {"a": "b = c"}', "turn s: t:7 u:q*3 odd*2 a:x*0 -> a:x | 1 -> 2")["prompt_messages"]
    spelt = [{"role": "system", "content": ""}, {"role": "tool", "content": "7"}]
    assert history == [*spelt, QUESTION, QUESTION, QUESTION, {"a": "b = c"}, {"a": "b = c"}]


def test_tokens_come_in_ranges_and_repeats():
    assert last("turn u:q -> a:x | 5..8 0*3 9 -> 1")["turn"]["prompt_ids"] == [5, 6, 7, 8, 0, 0, 0, 9]


def test_an_export_sorts_its_fields_and_expects_no_sample_by_default():
    assert last('export cap=4 label="x" index=omitted') == {
        "op": "get_trajectory",
        "sid": "s",
        "base_sample": {"group_index": 3, "label": "x"},
        "max_sample_tokens": 4,
        "expect": {"samples": []},
    }


def test_a_sample_is_masked_by_its_bar_and_brackets():
    line = last("export", '  1 2 | 3 [10 11] 4 [20] use_tool=true metadata={"k": 1}', "  | [5] logprobs=[-1.0]")
    assert line["expect"]["samples"] == [
        {
            "tokens": [1, 2, 3, 10, 11, 4, 20],
            "response_length": 5,
            "loss_mask": [0, 1, 1, 0, 1],
            "metadata": {"k": 1, "use_tool": True},
        },
        {"tokens": [5], "response_length": 1, "loss_mask": [1], "rollout_log_probs": [-1.0]},
    ]


def test_a_tree_is_read_by_indentation():
    nodes = last("tree", "  u:q", "    a:x", "      null #1", "    u:q #2 metadata={}", "  u:q")["expect"]["nodes"]
    assert nodes == [
        {"parent": None, "role": "user", "message": QUESTION, "turn_index": None},
        {"parent": 0, "role": "assistant", "message": REPLY, "turn_index": None},
        {"parent": 1, "role": "assistant", "message": None, "turn_index": 1},
        {"parent": 0, "role": "assistant", "message": QUESTION, "turn_index": 2, "metadata": {}},
        {"parent": None, "role": "user", "message": QUESTION, "turn_index": None},
    ]


def test_a_status_expects_only_what_it_states():
    assert last('status sid="other" turn_count=0') == {"op": "status", "sid": "other", "expect": {"turn_count": 0}}


def test_a_field_may_hold_what_looks_like_another():
    assert split_fields('go on a="x b=1" cap={"c": [1, 2]}') == (
        "go on",
        {"a": "x b=1", "max_sample_tokens": {"c": [1, 2]}},
    )


@pytest.mark.parametrize(
    "body",
    [
        ["exprot"],
        ["export cap=four"],
        ["export kap=4"],
        ['export cap="4"'],
        ["export", "  1 | [2] rewad=1"],
        ["tree", "  u:q metadta={}"],
        ["export cap=4 stray"],
        ["turn u:q -> a:x"],
        ["turn x:q -> a:x | 1 -> 2"],
        ["turn unnamed -> a:x | 1 -> 2"],
        ["turn u:q* -> a:x | 1 -> 2"],
        ["turn u:q -> a:x | 1.. -> 2"],
        ["export", "  1 [2]"],
        ["drop", "  1 | [2]"],
        ["tree", "  u:q", "      a:x #1"],
    ],
    ids=lambda body: body[-1].strip(),
)
def test_a_bad_line_is_named_with_its_case(body):
    with pytest.raises(ValueError, match="case name") as error:
        lines(*body)
    assert repr(body[-1].strip()) in str(error.value)


def test_a_report_writes_a_session_as_it_is_read():
    """But for logprobs, and for what it has to shorten or to spell as JSON."""

    def sent(operation):
        line = request_line(operation)
        return line | {"turn": line["turn"] | {"output_log_probs": None}} if "turn" in line else line

    texts = {write_operation(one): one for case in golden_cases() for one in case.operations}
    plain = {
        text: one
        for text, one in texts.items()
        if not any(mark in text.split("=")[0] for mark in '{"') and "..." not in text
    }
    assert len(plain) > 200
    for text, operation in plain.items():
        (case,) = parse_cases(f"case name rule\n{text}")
        assert sent(case.operations[-1]) == sent(operation), text
