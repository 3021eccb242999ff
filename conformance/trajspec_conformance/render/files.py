"""Writing a file that the user has asked for."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from trajspec_conformance.errors import CannotJudge


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Its folder is made first, and a failure names the file."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except BrokenPipeError:
        pass  # Its reader has had enough.
    except OSError as error:
        raise CannotJudge(f"cannot write {path}: {error.strerror}") from None


def write(path: Path, text: str | Iterable[str]) -> None:
    with writing(path), path.open("w", encoding="utf-8") as file:
        file.writelines([text] if isinstance(text, str) else text)
