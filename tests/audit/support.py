"""Made-up traces, and the commands run in this process."""

import contextlib
import io
import json
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from tests.conftest import ROOT
from trajspec_conformance import cli
from trajspec_conformance.manager.oracle import Oracle
from trajspec_conformance.trace.decoding import decode_operation
from trajspec_conformance.trace.encoding import as_json_lines, to_plain
from trajspec_conformance.trace.resolving import Resolver

DATA = ROOT / "tests" / "data"
ROLES = {"u": "user", "a": "assistant", "t": "tool"}


class Result(NamedTuple):
    status: int
    text: str
    report: dict | None = None


def run(*arguments):
    with contextlib.redirect_stdout(io.StringIO()) as shown, contextlib.redirect_stderr(shown):
        return Result(cli.run(list(map(str, arguments))), shown.getvalue().removeprefix("trajspec: "))


def audit(trace, *options):
    """`trace` is a path, the bytes of a file, or its lines."""
    with TemporaryDirectory() as folder:
        path, report = trace if isinstance(trace, Path) else Path(folder, "trace.jsonl"), Path(folder, "report.json")
        if path is not trace:
            path.write_bytes(trace if isinstance(trace, bytes) else as_json_lines(trace).encode())
        result = run("audit", path, "--json", report, *options)
        return result._replace(report=json.loads(report.read_text()) if report.exists() else None)


def said(word):
    """`a1` is an assistant's message with the content 1."""
    return {"role": ROLES[word[0]], "content": word[1:]}


def turn(history, reply, prompt, output, sid="s", **fields):
    record = {"prompt_ids": prompt, "output_ids": output, "finish_reason": "stop"}
    record["output_log_probs"] = fields.pop("logprobs", [-token / 64 for token in output])
    messages = {"prompt_messages": [*map(said, history.split())], "response_message": said(reply)}
    return {"op": "record_turn", "sid": sid, **messages, "turn": record, **fields}


def sample(tokens, mask):
    logprobs = [-token / 64 * bit for token, bit in zip(tokens[len(tokens) - len(mask) :], mask, strict=True)]
    return {"tokens": tokens, "loss_mask": mask, "rollout_log_probs": logprobs}


def export(*samples, sid="s", **fields):
    answer = {"expect": {"samples": samples}} if samples else {}
    return {"op": "get_trajectory", "sid": sid, "base_sample": {}, **answer, **fields}


def answered(*lines):
    """With the reference's samples in each export that has no `expect`."""
    oracle, resolver, whole = Oracle(), Resolver(), []
    for line in lines:
        answer = oracle.follow(resolver.whole(decode_operation(line))).answer
        is_open = line["op"] == "get_trajectory" and "expect" not in line
        whole.append(line | {"expect": {"samples": to_plain(answer.samples)}} if is_open else line)
    return whole


FIRST = turn("u1", "a1", [1, 2], [10, 11])
CLEAN = turn("u1 a1 u2", "a2", [1, 2, 10, 11, 3], [20])
REALIGNING = turn("u1 a1 u2", "a2", [1, 2, 10, 12, 3], [20])
REWRITING = turn("u1 a1! u2", "a2", [1, 2, 10, 11, 3], [20])
