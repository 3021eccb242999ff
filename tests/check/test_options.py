"""`--option` and `--without`."""

import pytest

from trajspec_conformance.lifecycle.tokenizer import Tokenizer

MANAGER = """
from typing import Literal
from tests.faults.harmless import row_per_call
from trajspec_conformance import FunctionAdapter

def to_rows(calls, repeats=1, style: Literal["flat", "tree"] = "flat", merge: bool = False):
    return row_per_call(calls * repeats)

def encodes(calls):
    [str(message["content"]).encode() for call in calls for message in call["prompt_messages"]]
    return row_per_call(calls)

of_any_text = FunctionAdapter(encodes, name="encodes")
of_unicode = FunctionAdapter(encodes, name="encodes", without={"loose_json"})
"""


@pytest.fixture(autouse=True)
def manager(tmp_path):
    (tmp_path / "mine.py").write_text(MANAGER)


def test_an_option_reaches_the_implementation_and_the_replay(run_trajspec):
    options = "--option", "repeats=2", "--option", 'style="tree"', "--option", "merge=true"
    result = run_trajspec("check", "mine:to_rows", *options, "--fail-fast")
    assert result.returncode == 1 and "FAIL once" in result.stdout and "--option repeats=2" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["mine:to_rows", "--option", "repeat=2"], "will not start with --option repeat"),
        (["reference", "--option", "depth=2"], "will not start with --option depth"),
        (["agentcore-openai", "--option", "depth=2"], "will not start with --option depth"),
        (["mine:to_rows", "--option", "repeats=two"], "expected NAME=JSON"),
        (["mine:to_rows", "--option", 'style="trea"'], '--option style="trea": choose from "flat", "tree"'),
        (["mine:to_rows", "--option", "style=[]"], 'choose from "flat", "tree"'),
        (["mine:to_rows", "--option", 'merge="false"'], "choose from true, false"),
        (["mine:to_rows", "--without", "rewards"], "no such capability"),
        (["--command", "trajspec serve reference", "--without", "rewards"], "no such capability"),
        (["--command", "trajspec serve reference", "--option", "a=1"], "go with a name"),
    ],
    ids=str,
)
def test_a_wrong_one_is_no_finding(run_trajspec, arguments, cause):
    result = run_trajspec("check", *arguments)
    assert result.returncode == 2 and cause in result.stderr


@pytest.mark.slow
def test_an_adapter_can_go_without_what_the_worker_declares_for_it(run_trajspec):
    assert "UnicodeEncodeError" in run_trajspec("check", "mine:of_any_text", "--fail-fast").stdout
    result = run_trajspec("check", "mine:of_unicode")
    assert result.returncode == 0 and "loose_json" in result.stdout


@pytest.mark.slow
def test_a_threshold_given_as_an_option_is_the_one_that_is_checked(run_trajspec):
    result = run_trajspec("check", "reference", "--option", "fork_threshold_tokens=7")
    assert result.returncode == 0 and "UNSUPPORTED threshold" in result.stdout


@pytest.mark.parametrize("add_generation_prompt", [False, True])
def test_the_chat_template_says_what_the_tokenizer_does(add_generation_prompt):
    tokenizer, tools = Tokenizer(), [{"function": {"name": "run"}}]
    messages = [{"role": role, "content": " a\n"} for role in ("user", "assistant", "user", "assistant")]
    given, own = (
        tokenizer.apply_chat_template(messages, tools, add_generation_prompt=add_generation_prompt, **template)
        for template in ({"chat_template": tokenizer.chat_template}, {})
    )
    assert given == own
