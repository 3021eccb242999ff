"""Adapters for other frameworks, a file each.

Each hands one session's calls to the installed package's own code and reads the rows where that framework's trainer
reads them. The package is imported inside `load`, after its version has been checked, because several of these entry
points are private and move between releases.
"""
