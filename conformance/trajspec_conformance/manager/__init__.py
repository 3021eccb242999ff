"""The first subject: a trajectory manager."""
