"""Saying something in the terminal."""

from collections.abc import Iterable

from rich.console import Console
from rich.text import Text

from trajspec_conformance.render.text import one_line, paragraph

STYLES = {"FAIL": "bold red", "PASS": "bold green"}


def say(label: str, headline: str, details: Iterable[str] = (), *, stderr: bool = False) -> None:
    """Nothing here is read as markup, and nothing is wrapped: a command must stay one line."""
    text = Text.assemble((label, STYLES.get(label, "bold yellow")), " ", (one_line(headline), "bold"))
    body = paragraph(details, "  ")
    Console(stderr=stderr, soft_wrap=True).print(text + Text(f"\n{body}\n" if body else ""))
