"""Judges: folds over a transcript that give findings. None of them calls an implementation."""
