"""Token ids as text, for `--tokenizer`."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import Any

from trajspec_conformance.audit.account import Account, Split, TurnAccount
from trajspec_conformance.errors import CannotJudge


def add_text(account: Account, decode: Callable[[Sequence[int]], str]) -> None:
    """Spell out the tokens of each piece of evidence."""
    shown = account.forecast or account
    explained: list[TurnAccount | Split] = [*shown.turns, *shown.splits]
    for parted in (one.evidence.divergence for one in explained if one.evidence):
        if parted:
            parted.text = {"same": decode(parted.same), "was": decode(parted.was), "now": decode(parted.now)}


def tokenizer_file(name: str) -> Path:
    """Where it is, if it is not a model on the Hub."""
    return Path(name, "tokenizer.json") if Path(name).is_dir() else Path(name)


def load_decoder(name: str) -> Callable[[Sequence[int]], str]:
    """`name` is a tokenizer.json, a folder that has one, or a model on the Hugging Face Hub."""
    try:
        from tokenizers import Tokenizer
    except ImportError:
        raise CannotJudge("--tokenizer needs the tokenizers package; run: pip install tokenizers") from None
    path = tokenizer_file(name)
    try:
        local = path.exists() or path.suffix == ".json"
        tokenizer: Any = Tokenizer.from_file(str(path)) if local else Tokenizer.from_pretrained(name)
        if hasattr(tokenizer, "compile"):  # From tokenizers 1.0 on. Training environments often pin an older one.
            tokenizer = tokenizer.compile()
    except Exception as error:  # The library raises plain Exceptions.
        raise CannotJudge(f"--tokenizer {name}: {error}") from None

    def text(ids: Sequence[int]) -> str:
        return str(tokenizer.decode(ids, skip_special_tokens=False))

    @cache
    def known(token: int) -> bool:
        """The library leaves out an id that it does not know, which would hide the very difference."""
        return token < 2**32 and bool(text([token]))

    return lambda ids: "".join(
        text(list(run)) if is_known else "".join(f"<{token}>" for token in run) for is_known, run in groupby(ids, known)
    )
