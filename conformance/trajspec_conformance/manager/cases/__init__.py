"""The fixed part of the suite: golden cases, and the families of probes that are too large to write out."""
