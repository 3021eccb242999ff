"""The witness of a cause as a trace."""

import hashlib
import shlex
from collections.abc import Sequence
from pathlib import Path

from attrs import evolve

from trajspec_conformance.check.report import Cause
from trajspec_conformance.render.files import write
from trajspec_conformance.trace import Line
from trajspec_conformance.trace.builders import export
from trajspec_conformance.trace.encoding import CompactEncoder, as_json_lines, trace_line
from trajspec_conformance.trace.operations import RecordTurn

DEFAULT_FOLDER = Path(".trajspec")
LEAST_SAVING = 4096
"""Tokens. A call is easier to read when it is whole."""


def witness_lines(cause: Cause) -> list[Line]:
    return list(map(CompactEncoder(LEAST_SAVING).trace_line, cause.witness))


def save_witness(cause: Cause, folder: Path, replay_options: Sequence[str], corpus: Sequence[Path] = ()) -> str | None:
    """Returns the command that shows the failure again. Named by its content, the file overwrites no other."""
    if not cause.witness:
        return None
    lines = witness_lines(cause)
    if isinstance(last := cause.witness[-1], RecordTurn):
        # Once the turn is taken, its answer is empty, and a replay would have nothing to pass on.
        lines.append(trace_line(evolve(export(last.sid), manager=last.manager)))
    text = as_json_lines(lines)
    path = folder / f"{cause.finding.rule}-{hashlib.sha256(text.encode()).hexdigest()[:8]}.jsonl"
    write(path, text, quoting=corpus)
    return shlex.join(["trajspec", "replay", str(path), *replay_options])
