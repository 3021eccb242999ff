"""Reading the lists and samples that a training process hands to its manager, or gets back."""

from array import array
from collections.abc import Iterable, Mapping, Sequence
from math import nan
from typing import Any

from trajspec import Tokens
from trajspec_conformance.trace import Line


def listed(items: Any) -> list[Any]:
    """A sequence, an array or a tensor, to be read at once. Reading an iterator would take it from its owner."""
    if items is not None and not isinstance(items, Sequence):
        return list(items.tolist())
    return items if type(items) is list else list(items or ())


def tokens_of(ids: Any) -> Tokens:
    """A negative id, such as the placeholder of an image, is kept as that much less than 2**64."""
    try:
        return Tokens(array("Q", listed(ids)).tobytes())
    except OverflowError:
        return Tokens(array("q", listed(ids)).tobytes())


def logprobs(values: Any) -> list[Any]:
    """A missing one is NaN, and so a finding. Most of a sample's are zero, which is shorter as an integer."""
    return [nan if value is None else value or 0 for value in listed(values)]


def fields_of(holder: Any, names: Iterable[str]) -> Line:
    """Those that it has, as keys or as attributes."""
    if isinstance(holder, Mapping):
        return {name: holder[name] for name in names if name in holder}
    return {name: getattr(holder, name) for name in names if hasattr(holder, name)}


def field_of(holder: Any, *names: str) -> Any:
    """A field that goes by several names: the first that it has, or None."""
    return next(iter(fields_of(holder, names).values()), None)


def channels_of(holder: Any) -> Line:
    channels = field_of(holder, "channels")
    return {"channels": {str(name): listed(values) for name, values in channels.items()}} if channels else {}
