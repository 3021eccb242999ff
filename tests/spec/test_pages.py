"""The specification's links, the trace format's tables and examples, and the table of slime's tests."""

import json
import re
from pathlib import Path

import pytest
from attrs import fields_dict

from tests.spec.test_cases import CASES, findings_at, play
from tests.support import broken_links
from trajspec import BaseSample, TurnRecord
from trajspec_conformance.spec_text import SPEC, chapters
from trajspec_conformance.trace.answers import Answer, Row, RowExtends, TreeNode
from trajspec_conformance.trace.decoding import decode_operation
from trajspec_conformance.trace.operations import OPERATIONS, Extends
from trajspec_conformance.trace.resolving import Resolver

TRACE_FORMAT = chapters()["10-trace.md"]
SLIME_TESTS = (Path(__file__).parents[2] / "conformance/docs/slime-tests.md").read_text(encoding="utf-8")
ROWS = dict(re.findall(r"^\| `(test_\w+)` \| .* \| (.*) \|$", SLIME_TESTS, re.MULTILINE))


@pytest.mark.parametrize("chapter", chapters())
def test_relative_links_resolve(chapter):
    assert broken_links(SPEC / chapter) == []


@pytest.mark.parametrize("chapter", chapters())
def test_a_chapter_needs_no_page_that_the_wheel_lacks(chapter):
    assert re.findall(r"\]\(\.\./[^)]*|conformance/\S*", chapters()[chapter]) == []


def test_the_contents_list_every_chapter():
    assert [name for name in chapters() if f"]({name})" not in chapters()["README.md"]] == ["README.md"]


def test_the_trace_format_has_a_row_for_every_field():
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", TRACE_FORMAT, re.MULTILINE))
    plain = [*OPERATIONS.values(), Answer, Row, TreeNode]
    prefixes = {**dict.fromkeys(plain, ""), TurnRecord: "turn.", BaseSample: "base_sample.", Extends: "extends."}
    fields = {prefix + name for kind, prefix in prefixes.items() for name in fields_dict(kind)}
    fields |= {f"extends.{name}" for name in fields_dict(RowExtends)}
    assert set(re.findall(r"`(.+?)`", first_cells)) == fields - {"spelled_out", "without_messages"} | {"op"}


def test_the_trace_formats_examples_hold():
    whole, extended, by_reference = (
        play(map(Resolver().whole, map(decode_operation, map(json.loads, block.splitlines()))))
        for block in re.findall(r"```jsonl\n(.*?)```", TRACE_FORMAT, re.DOTALL)
    )
    assert findings_at(whole) == findings_at(extended) == findings_at(by_reference) == []
    assert whole.steps[-1].answer.samples and extended.steps[-1].answer.samples
    assert by_reference.steps[-1].operation.expect.samples[0].loss_mask == (1, 0, 1)


def test_each_of_slimes_tests_but_one_has_a_case_that_exists():
    named = {test: re.findall(r"`(.+?)`", cell) for test, cell in ROWS.items()}
    assert len(named) == 35
    assert [test for test, names in named.items() if not names] == ["test_4_4_default_base_sample"]
    assert {name for names in named.values() for name in names} - CASES.keys() == set()
