"""Importing from the checkout that `--source` names, and from nowhere else."""

import sys
from pathlib import Path
from types import ModuleType

from trajspec_conformance.errors import CannotJudge

_source: Path | None = None


def import_from(source: Path | None) -> None:
    global _source
    if source is not None and not source.is_dir():
        raise CannotJudge(f"--source {source}: no such folder")
    _source = source and source.resolve()
    if _source is None:
        return
    sys.path.insert(0, str(_source))
    # Leaves the checkout as it was, and no cached bytecode can outlive an edit made within the same second.
    sys.dont_write_bytecode = True


def source_given() -> bool:
    return _source is not None


def require_from_source(module: ModuleType) -> None:
    """An installed copy must never pass in the checkout's place."""
    if _source is not None and not Path(module.__file__ or "").is_relative_to(_source):
        raise CannotJudge(f"{module.__name__} is not in {_source}; it would be imported from {module.__file__}")
