"""Renderers: a finished report as terminal text, JSON, JUnit or HTML. None of them changes a report."""
