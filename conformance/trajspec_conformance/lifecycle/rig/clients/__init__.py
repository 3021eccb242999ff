"""A gateway's clients: the official SDKs, which write each request and read each reply."""

import os
from importlib import import_module
from unittest.mock import patch

from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.lifecycle.rig.clients.client import Client

SDK_SETTINGS = ("OPENAI_", "ANTHROPIC_")


def client_for(dialect: str) -> Client:
    """The user's own keys, headers and addresses stay out of it."""
    if dialect not in ("openai", "anthropic"):
        raise CannotJudge(f"dialect: expected 'openai' or 'anthropic', got {dialect!r}")
    others = {name: value for name, value in os.environ.items() if not name.startswith(SDK_SETTINGS)}
    try:
        with patch.dict(os.environ, others, clear=True):
            client: Client = import_module(f"{__name__}.{dialect}_sdk").SdkClient()
    except ModuleNotFoundError as error:
        raise CannotJudge(f"checking a gateway needs {error.name}; install trajspec with its extra `slime`") from None
    return client
