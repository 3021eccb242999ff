"""What several subcommands share: options, and the progress line."""

import json
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trajspec_conformance.errors import CannotJudge

IMPL_HELP = "A built-in name (reference, slime, agentcore, ...) or module:attribute."

Traces = Annotated[list[Path], Argument(metavar="TRACE...", help="Files or folders; - is standard input.")]
Source = Annotated[Path | None, Option(metavar="DIR", help="A checkout to import the implementation from.")]
Module = Annotated[str | None, Option(metavar="NAME", help="The package or module of a fork that renamed slime's.")]
Command = Annotated[str | None, Option(metavar="'PROGRAM ARGS'", help="A program that speaks the stdio protocol.")]
TimeLimit = Annotated[
    float | None, Option(metavar="SECONDS", min=0.01, help="For one call. Default: 10, or the adapter's.")
]
ConstructorOptions = Annotated[
    list[str] | None,
    Option("--option", metavar="NAME=JSON", help="For the implementation's constructor. May be repeated."),
]
Without = Annotated[
    list[str] | None, Option(metavar="CAPABILITY", help="Ask nothing that needs this capability. May be repeated.")
]
Against = Annotated[
    str | None, Option(metavar="DIR_OR_GIT_REVISION", help="Compare with that version, and not with the specification.")
]
GatewayTokenizer = Annotated[
    str | None, Option(metavar="NAME_OR_DIR", help="A model whose template and vocabulary a gateway's round trip uses.")
]
MaxLoss = Annotated[
    float | None, Option(metavar="SHARE", help="Fail if more than this share of the tokens is lost, from 0 to 1.")
]
Waivers = Annotated[Path | None, Option(metavar="FILE", help="A TOML file of rules broken on purpose.")]
JsonFile = Annotated[Path | None, Option("--json", metavar="FILE", help="Also write the report as JSON.")]


class LevelChoice(StrEnum):
    laws = "laws"
    exact = "exact"


def parsed_options(given: list[str] | None) -> dict[str, object]:
    return dict(map(_parsed_option, given or ()))


def _parsed_option(text: str) -> tuple[str, object]:
    name, _, value = text.partition("=")
    try:
        return name, json.loads(value)
    except ValueError:
        raise CannotJudge(
            f"""--option {text}: expected NAME=JSON, such as depth=3, fast=true or 'mode="a"'"""
        ) from None


@contextmanager
def progress_line() -> Iterator[Callable[[str], None]]:
    """Yields a function that says what is being worked on. Only a terminal shows it."""
    if not sys.stderr.isatty():
        yield lambda _: None
        return
    from rich.console import Console
    from rich.text import Text

    from trajspec_conformance.render.text import one_line

    with Console(stderr=True).status("") as status:
        yield lambda work: status.update(Text(one_line(work)))
