"""A Python adapter as a program that speaks the stdio protocol. It imports little, as every check waits for it."""

import gc
import sys
from pathlib import Path
from typing import Any

from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.manager.host import ManagerHost
from trajspec_conformance.wire.host import Host, serve


def host_for(adapter: Any) -> Host:
    if adapter.capabilities.layer == "manager":
        return ManagerHost(adapter)
    from trajspec_conformance.lifecycle import protocol  # noqa: F401 - says what to install, if aiohttp is missing
    from trajspec_conformance.lifecycle.host import GatewayHost

    return GatewayHost(adapter)


def work(name: str, source: Path | None, module: str | None) -> int:
    gc.set_threshold(100_000)
    return serve(name, lambda: host_for(load_adapter(name, source, module)))


if __name__ == "__main__":
    name, source, module = sys.argv[1:]
    sys.exit(work(name, Path(source) if source else None, module or None))
