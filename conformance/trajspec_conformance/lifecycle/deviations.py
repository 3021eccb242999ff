"""The lifecycle's known deviations. `oracle.py` has what each does exactly, and `laws.py` how it looks from outside."""

OVERLAP = "overlapping-finish-splits-session"
UNDELIVERED = "undelivered-reply-recorded"
DEVIATIONS = frozenset({OVERLAP, UNDELIVERED})
