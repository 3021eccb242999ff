"""The specification as shipped: each rule's text, and the cases that its examples are."""

import re
from functools import cache
from pathlib import Path

from attrs import frozen

_PACKAGE = Path(__file__).parent
SPEC = _PACKAGE / "spec" if (_PACKAGE / "spec").is_dir() else _PACKAGE.parents[1] / "spec"  # A wheel, or a checkout.

_RULE = re.compile(r"^### `([a-z][a-z.-]*)`\n\n(.+?)(?=^#{1,3} |\Z)", re.MULTILINE | re.DOTALL)


@frozen
class RuleText:
    """A rule, law, theorem or known deviation."""

    id: str
    chapter: str
    text: str

    @property
    def sentence(self) -> str:
        return " ".join(self.text.partition("\n\n")[0].split())


@cache
def chapters() -> dict[str, str]:
    return {path.name: path.read_text(encoding="utf-8") for path in sorted(SPEC.glob("*.md"))}


@cache
def rule_texts() -> dict[str, RuleText]:
    found = ((chapter, *match) for chapter, text in chapters().items() for match in _RULE.findall(text))
    return {name: RuleText(name, chapter, text.strip()) for chapter, name, text in found}


def examples(language: str) -> list[str]:
    """The fenced blocks of one language, from every chapter."""
    block = re.compile(rf"^```{language}\n(.*?)^```", re.MULTILINE | re.DOTALL)
    return [text for chapter in chapters().values() for text in block.findall(chapter)]
