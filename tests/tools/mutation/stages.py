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


def golden_cases():
    return _as_expected(_golden_lines())


def recorded_traces():
    return _as_expected(_recorded_lines())


def interface_tests():
    """All but the tests of scale, which would take longer than the rest together."""
    options = ["-xq", "--assert=plain", "--tb=no", "--disable-plugin-autoload", "-p", "no:cacheprovider"]
    names = "reasons", "inputs", "values", "masks_and_channels", "package"
    files = [TESTS / f"reference/test_{name}.py" for name in names]
    return all(pytest.main([*options, str(file)]) == pytest.ExitCode.OK for file in files)


STAGES = [loading, golden_cases, interface_tests, recorded_traces]
