"""Logprobs that are NaN or infinite. They break no law, but they ruin the loss of any batch that holds them."""

from collections.abc import Sequence
from math import isfinite

from trajspec_conformance.judges.finding import Finding

NON_FINITE = "non-finite-logprob"


def non_finite(logprobs: Sequence[float], sid: str, holder: str) -> list[Finding]:
    """`holder` names the turn or the sample."""
    places = [] if isfinite(sum(logprobs)) else [at for at, value in enumerate(logprobs) if not isfinite(value)]
    if not places:
        return []
    more = f", and {len(places) - 1} more are not finite" if places[1:] else ""
    message = f"session {sid!r}, {holder}: logprob {places[0]} is {logprobs[places[0]]}{more}"
    return [Finding(NON_FINITE, "data", message)]
