"""The fixed part of the suite: golden schedules, and two families that are too large to write out."""
