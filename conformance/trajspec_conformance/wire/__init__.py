"""Reaching an implementation: the stdio protocol from both ends, and the same calls without a process."""
