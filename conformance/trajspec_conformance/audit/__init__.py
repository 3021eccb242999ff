"""The ledger of a recorded run: where each sampled token went, and why."""
