"""A Python adapter as a program that speaks the stdio protocol. It imports little, as every check waits for it."""

import gc
import json
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.manager.host import ManagerHost
from trajspec_conformance.trace import Line
from trajspec_conformance.wire.host import Host, serve


def host_for(adapter: Any, options: Line | None = None, without: Collection[str] = ()) -> Host:
    if adapter.capabilities.layer == "manager":
        return ManagerHost(adapter, options, without)
    from trajspec_conformance.lifecycle import protocol  # noqa: F401 - says what to install, if aiohttp is missing
    from trajspec_conformance.lifecycle.host import GatewayHost

    return GatewayHost(adapter, options, without)


def work(name: str, source: str | Path | None, module: str | None, options: Line, without: Collection[str]) -> int:
    gc.set_threshold(100_000)
    return serve(name, lambda: host_for(load_adapter(name, Path(source) if source else None, module), options, without))


if __name__ == "__main__":
    sys.exit(work(**json.loads(sys.argv[1])))
