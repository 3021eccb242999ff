"""Copy Lean's declarations into the chapters that show them: python -m tests.tools.include_lean

A `lean` block of a chapter holds whole declarations. To add one, write its first two words, such as `def cut`.
A declaration reaches to the next blank line. Of a theorem only the statement is shown, which ends with the first line
that ends in `:=` or `:= by`.
"""

import re
from collections import defaultdict
from functools import cache
from pathlib import Path

from attrs import frozen

SPEC = Path(__file__).parents[2] / "spec"
LEAN = SPEC / "lean"

_HEAD = r"(def|theorem|structure|inductive|abbrev) ([^\s:]+)"
_DECLARATION = re.compile(rf"^(?:/-- ((?:(?!-/).)*) -/\n)?({_HEAD}.*?)(?=\n\n|\Z)", re.MULTILINE | re.DOTALL)
_PROOF = re.compile(r" :=(?: by)?\n.*", re.DOTALL)
_DERIVING = re.compile(r"\n +deriving .*")
BLOCK = re.compile(r"^```lean\n(.*?)^```", re.MULTILINE | re.DOTALL)


@frozen
class Declaration:
    name: str
    is_theorem: bool
    file: Path
    sentence: str
    text: str


@cache
def declarations():
    """All but the lemmas."""
    files = [path for path in sorted((LEAN / "Trajspec").rglob("*.lean")) if "Lemmas" not in path.parts]
    return [
        Declaration(name, kind == "theorem", path, " ".join(sentence.split()), _as_shown(kind, text))
        for path in files
        for sentence, text, kind, name in _DECLARATION.findall(path.read_text(encoding="utf-8"))
    ]


def _as_shown(kind, text):
    return (_PROOF if kind == "theorem" else _DERIVING).sub("", text)


def shown_in(text):
    """The declarations that the `lean` blocks of a text name."""
    return [one for block in BLOCK.findall(text) for one in _named_in(block)]


def _named_in(block):
    by_name = defaultdict(list)
    for one in declarations():
        by_name[one.name].append(one)
    names = [name for _, name in re.findall(rf"^{_HEAD}", block, re.MULTILINE)]
    if unclear := [name for name in names if len(by_name[name]) != 1]:
        raise LookupError(f"not declared exactly once in {LEAN}: {', '.join(unclear)}")
    return [by_name[name][0] for name in names]


def up_to_date(chapter):
    def from_source(block):
        return "```lean\n" + "\n\n".join(one.text for one in _named_in(block[1])) + "\n```"

    return BLOCK.sub(from_source, chapter)


if __name__ == "__main__":
    for page in SPEC.glob("*.md"):
        page.write_text(up_to_date(page.read_text(encoding="utf-8")), encoding="utf-8")
