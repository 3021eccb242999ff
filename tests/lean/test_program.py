"""What the executable adds to the model: reading requests and writing answers."""

import json
import subprocess

import pytest

pytestmark = pytest.mark.slow

TURN = {"prompt_ids": [1], "output_ids": [2, 3], "finish_reason": "stop"}
CALL = {"op": "record_turn", "sid": "s", "prompt_messages": [{}], "response_message": None, "turn": TURN}
EXPORT = {"op": "get_trajectory", "sid": "s", "base_sample": {}}


def _answers(executable, *requests):
    text = "".join(f"{one if isinstance(one, str) else json.dumps(one)}\n" for one in requests)
    process = subprocess.run([executable], input=text.encode(), stdout=subprocess.PIPE, check=True)
    return [json.loads(line) for line in process.stdout.splitlines()]


def _with_turn(**fields):
    return CALL | {"turn": TURN | fields}


@pytest.mark.parametrize(
    ("request_", "error"),
    [
        ('{"op": "tree"', "not JSON: expected , or }"),
        ('{"op": "tree", "sid": "s",}', "not JSON: expected a key"),
        ('{"op": "tree", "sid": "s"} é', "not JSON: expected the end of the line at 'é"),
        ('{"op": "reset", "fork_threshold_tokens": 1e999999999}', "not JSON: expected an exponent"),
        ("[]", "expected an object"),
        ({"op": "open", "sid": "s"}, "op: unknown: open"),
        ({"op": "drop_session"}, "sid: missing"),
        ({"op": "reset", "version": 3}, "version: expected 1 or 2"),
        ({"op": "reset", "fork_threshold_tokens": 1.5}, "fork_threshold_tokens: expected an integer"),
        (CALL | {"prompt_messages": ["hi"]}, "prompt_messages: expected an object"),
        (CALL | {"metadata": {"score": float("nan")}}, "metadata: score: expected a finite number"),
        (CALL | {"extends": {"turn": 1, "messages": 1, "tokens": 1}}, "extends: "),
        (_with_turn(prompt_ids=[-1]), "turn: prompt_ids: must not be negative"),
        (_with_turn(prompt_ids=[2**64]), "turn: prompt_ids: an id is too large"),
        (_with_turn(output_log_probs=[None, 0]), "turn: output_log_probs: expected a number"),
        (_with_turn(ill_formed=1), "turn: ill_formed: expected a boolean"),
        (_with_turn(output_mask=[1]), "turn: output_mask: expected one item for each output token"),
        (_with_turn(output_mask=[1, 2]), "turn: output_mask: expected only 0 and 1"),
        (_with_turn(channels={"v": []}), "turn: channels: v: expected one item for each output token"),
        (EXPORT | {"max_sample_tokens": -1}, "max_sample_tokens: must not be negative"),
        (EXPORT | {"base_sample": {"index": []}}, "base_sample: index: expected an integer, a string or null"),
    ],
)
def test_a_malformed_request_gets_an_error_and_changes_nothing(lean_executable, request_, error):
    _, refusal, status = _answers(lean_executable, CALL, request_, {"op": "status", "sid": "s"})
    assert refusal["error"].startswith(error)
    assert status == {"has_session": True, "turn_count": 1}


def test_a_value_comes_back_as_python_reads_it(lean_executable):
    numbers = "0.1, -2.50, 1E+2, 5e-324, 1.7976931348623157e308, 1e23, 9007199254740993, 9007199254740993.0"
    strings = r'"é😀", "\u00E9\ud83d\ude00", "\ud83d", "\"\\\/\b\f\n\r\t\u0000"'
    label = f'[{numbers}, {strings}, {{"k": 1, "k": 2, "": [ ]}}]'
    export = f'{{"op": "get_trajectory", "sid": "s", "base_sample": {{"label": {label}}}}}'
    (sample,) = _answers(lean_executable, CALL, export)[1]["samples"]
    assert sample["label"] == json.loads(label)
