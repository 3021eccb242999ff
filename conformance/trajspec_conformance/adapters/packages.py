"""Checking that a framework is installed at a version that its adapter was written for."""

from importlib.metadata import PackageNotFoundError, version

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
