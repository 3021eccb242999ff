"""Renderers: a report as a person or a CI system reads it."""
