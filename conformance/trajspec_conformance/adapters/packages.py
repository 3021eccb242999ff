"""Checking that a framework is there: installed at a version that its adapter was written for, or checked out."""

from importlib import import_module
from importlib.metadata import PackageNotFoundError, version
from importlib.util import find_spec
from pathlib import Path

from trajspec_conformance.adapters.source import require_from_source
from trajspec_conformance.errors import CannotJudge


def require(distribution: str, *tested: str) -> str:
    """The installed version. The last of `tested` is the one to recommend."""
    advice = f"run: pip install {distribution}=={tested[-1]}"
    try:
        installed = version(distribution)
    except PackageNotFoundError:
        raise CannotJudge(f"{distribution} is not installed; {advice}") from None
    if installed not in tested:
        raise CannotJudge(
            f"{distribution} {installed} is installed, but the adapter knows {', '.join(tested)}; {advice}"
        )
    return installed


def require_checkout(package: str, repository: str) -> Path:
    """The root of the checkout, for a project that is not on PyPI."""
    if (spec := find_spec(package)) is None or spec.origin is None:
        raise CannotJudge(f"no package named {package} was found; pass --source with a checkout of {repository}")
    require_from_source(import_module(package))
    return Path(spec.origin).parents[1]
