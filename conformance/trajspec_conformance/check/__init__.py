"""Checking an implementation: play scripts against it, judge its answers, and boil the findings down to a report."""
