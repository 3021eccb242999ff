"""Adapters: the thin layer between the suite's plain JSON and an implementation's own types."""
