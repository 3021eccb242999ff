"""The `trajspec` command. Status 1 means a finding and nothing else, so every other way to fail ends in 2."""

import gc
import signal
import sys
from collections.abc import Sequence

from trajspec_conformance.cli.report_files import discard_earlier_reports
from trajspec_conformance.cli.streams import make_streams_tolerant


def main() -> None:
    gc.set_threshold(100_000)  # Traces are many small objects without cycles; the default rescans them all the time.
    for name in ("SIGTERM", "SIGHUP"):
        if ending := getattr(signal, name, None):
            signal.signal(ending, lambda number, _: sys.exit(128 + number))  # Unwinds, and so ends the children too.
    make_streams_tolerant()
    status = run(sys.argv[1:])
    gc.freeze()  # Or the interpreter scans every object once more on its way out.
    sys.exit(status)


def run(arguments: Sequence[str]) -> int:
    """Returns the exit status. No report that it names outlives a run without a verdict."""
    discard_earlier_reports(arguments)
    try:
        from trajspec_conformance.cli.app import app

        app(list(arguments), prog_name="trajspec")
        status = 0
    except SystemExit as stop:
        status = stop.code if isinstance(stop.code, int) else 2
    except Exception as error:
        sys.excepthook(type(error), error, error.__traceback__)
        status = 2
    if status not in (0, 1):
        discard_earlier_reports(arguments)
    return status
