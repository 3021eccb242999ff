"""A Python adapter as a program that speaks the stdio protocol. It imports little, as every check waits for it."""

import gc
import json
import os
import sys
import traceback
from pathlib import Path

from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.wire.host import describe, host_for


def serve(name: str, source: Path | None, module: str | None) -> int:
    requests, answers = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "w")
    # From here on the implementation's prints go to stderr, and it cannot read our requests.
    os.dup2(2, 1)
    sys.stdout = sys.stderr  # Which is unbuffered, and can print any string.
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    try:
        host = host_for(load_adapter(name, source, module))
    except Exception as error:
        if not isinstance(error, CannotJudge):
            traceback.print_exc()
        reason = str(error) if isinstance(error, CannotJudge) else f"{name} will not load: {describe(error)}"
        print(json.dumps({"unusable": reason}), file=answers, flush=True)
        return 2
    gc.set_threshold(100_000)
    for text in requests:
        if text.isspace():
            continue
        try:
            answer = host.answer(text)
        except (ValueError, LookupError, TypeError) as error:
            answer = json.dumps({"unusable": f"not a line of the protocol: {type(error).__name__}: {error}"})
        print(answer, file=answers, flush=True)
    return 0


if __name__ == "__main__":
    name, source, module = sys.argv[1:]
    sys.exit(serve(name, Path(source) if source else None, module or None))
