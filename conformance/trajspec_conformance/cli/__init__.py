"""The `trajspec` command. Each subcommand imports what it needs when it runs, so that none pays for another."""

import gc
import signal
import sys

import typer

from trajspec_conformance.cli.audit import audit
from trajspec_conformance.cli.check import check
from trajspec_conformance.cli.replay import replay
from trajspec_conformance.cli.serve import serve
from trajspec_conformance.cli.spec import spec
from trajspec_conformance.errors import CannotJudge

app = typer.Typer(
    help="Check agent-RL trajectory managers. Exit status: 0 holds, 1 a finding, 2 could not judge.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (check, replay, audit, spec, serve):
    app.command()(command)


def main() -> None:
    gc.set_threshold(100_000)  # Traces are many small objects without cycles; the default rescans them all the time.
    for ending in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, _: sys.exit(128 + number))  # Unwinds, and so ends the children too.
    try:
        app()
    except CannotJudge as error:
        from trajspec_conformance.render.text import printable

        print(f"trajspec: {printable(str(error))}", file=sys.stderr)
        sys.exit(2)
    except Exception as error:  # Python's own status would be 1, which means a finding.
        sys.excepthook(type(error), error, error.__traceback__)
        sys.exit(2)
