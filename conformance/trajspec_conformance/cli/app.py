"""The subcommands. Each imports what it needs when it runs, so that none pays for another."""

import sys
import traceback
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Exit, Option, Typer

from trajspec_conformance.cli.audit import audit
from trajspec_conformance.cli.check import check
from trajspec_conformance.cli.replay import replay
from trajspec_conformance.cli.serve import serve
from trajspec_conformance.cli.spec import spec
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.render.text import paragraph

app = Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"trajspec {version('trajspec')}")
        raise Exit(0)


@app.callback()
def trajspec(
    version: Annotated[
        bool, Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Check agent-RL trajectory managers. Exit status: 0 holds, 1 a finding, 2 could not judge."""


def _with_status(command: Callable[..., int]) -> Callable[..., None]:
    """No error may reach typer, which gives status 1 for some."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        try:
            status = command(**arguments)
            sys.stdout.flush()
        except (CannotJudge, OSError) as error:
            print(paragraph([f"trajspec: {error}"]), file=sys.stderr)
            status = 2
        except Exception:
            print(paragraph([f"trajspec: internal error\n{traceback.format_exc()}".rstrip()]), file=sys.stderr)
            status = 2
        raise Exit(status)

    return run


for subcommand in (check, replay, audit, spec, serve):
    app.command()(_with_status(subcommand))
