"""What a mutant of the reference has to get past, in order. Each stage says whether it passed.

The model is imported inside the stages, so that each child gets its own mutant. Answers are compared as plain JSON:
the suite's judges are built on the model's values, so a mutant could blind them.
"""

import gzip
import json
from functools import cache
from pathlib import Path

import pytest

TESTS = Path(__file__).parents[2]
OVER_ANSWERS = (
    "test_a_sample_has_them_only_where_it_trains",
    "test_a_masked_token_has_no_other_fate",
    "test_the_fate_of_each_turn",
)
"""The interface tests that look at answers and fates."""


@cache
def _tie(part):
    return json.loads((TESTS.parent / f"tie-{part}.json").read_bytes())


@cache
def _golden_lines():
    from trajspec_conformance.manager.cases.golden import golden_cases
    from trajspec_conformance.trace.encoding import trace_line
    from trajspec_conformance.trace.plain import dumps

    return [json.loads(dumps(trace_line(operation))) for case in golden_cases() for operation in case.operations]


@cache
def _recorded_lines():
    texts = [path.read_bytes() for path in sorted(TESTS.glob("data/sessions/*.jsonl"))]
    texts.append(gzip.decompress((TESTS / "data/random.jsonl.gz").read_bytes()))
    return [json.loads(line) for text in texts for line in text.splitlines()]


def _as_expected(lines):
    from trajspec_conformance.adapters.reference import ReferenceAdapter
    from trajspec_conformance.manager.host import ManagerHost

    host = ManagerHost(ReferenceAdapter())
    for line in lines:
        answer = {"rejected": False} | json.loads(host.answer(json.dumps(line).encode()))
        expected = {"rejected": False} | line.get("expect", {})
        if ("error" in answer and not answer["rejected"]) or "side_effects" in answer or not _states(expected, answer):
            return False
    return True


def _states(expected, actual):
    """An expectation may leave out any key, but an empty one means an empty object."""
    if isinstance(expected, dict) and isinstance(actual, dict) and expected:
        return all(key in actual and _states(value, actual[key]) for key, value in expected.items())
    if isinstance(expected, list) and isinstance(actual, list) and expected != actual:
        return len(expected) == len(actual) and all(map(_states, expected, actual))
    return expected == actual


def loading():
    import trajspec

    return Path(trajspec.__file__).is_relative_to(TESTS.parent)  # The copy, and not an installed one.


def _as_lean(part):
    from tests.lean.answers import first_difference

    return first_difference(*_tie(part)) is None


def tie():
    return _as_lean("sample")


def rest_of_tie():
    return _as_lean("rest")


def golden_cases():
    return _as_expected(_golden_lines())


def recorded_traces():
    return _as_expected(_recorded_lines())


def _pass(names, *selection):
    options = ["-xq", "--assert=plain", "--tb=no", "--disable-plugin-autoload", "-p", "no:cacheprovider", *selection]
    files = [TESTS / f"reference/test_{name}.py" for name in names]
    return all(pytest.main([*options, str(file)]) == pytest.ExitCode.OK for file in files)


def tests_over_answers():
    return _pass(["reasons", "masks_and_channels"], "-k", " or ".join(OVER_ANSWERS))


def interface_tests():
    """All but the tests of scale, which would take longer than the rest together."""
    return _pass(["reasons", "inputs", "values", "masks_and_channels", "package"])


# The recorded traces can come last, because the tie's sample has every one of them.
STAGES = [loading, tie, golden_cases, tests_over_answers, interface_tests, recorded_traces]
SEE_ANSWERS = {stage.__name__ for stage in (golden_cases, recorded_traces, tests_over_answers)}
"""A mutant that one of these kills is taken to have changed an answer, so the tie has to kill it too."""
