"""Stateful Hypothesis machines. Each plays its steps into a trial, which compares and judges every one."""
