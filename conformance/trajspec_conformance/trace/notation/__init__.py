"""Traces as a person reads them, in golden cases and in reports.

`grammar` has what is common, `sessions` the verbs for a manager, and `schedules` those for a gateway. The legends are
in `spec/README.md` and `spec/09-lifecycle.md`.
"""
