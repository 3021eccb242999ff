"""The lifecycle's known deviations. `oracle.py` has what each does exactly, and `laws.py` how it looks from outside."""

OVERLAP = "overlapping-finish-splits-session"
UNDELIVERED = "undelivered-reply-recorded"
LOST_ABORT = "abort-stops-at-the-router"
DEVIATIONS = frozenset({OVERLAP, UNDELIVERED, LOST_ABORT})
