"""A Python adapter as a program that speaks the stdio protocol. It imports little, as every check waits for it."""

import gc
import json
import sys
from collections.abc import Collection
from pathlib import Path
from typing import Any

from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.manager.host import ManagerHost
from trajspec_conformance.trace import Line
from trajspec_conformance.wire.host import Host, serve


def host_for(
    adapter: Any, options: Line | None = None, without: Collection[str] = (), tokenizer: str | None = None
) -> Host:
    if adapter.capabilities.layer == "manager":
        if tokenizer is not None:
            raise CannotJudge("--tokenizer is for a gateway; a manager is given token ids")
        return ManagerHost(adapter, options, without)
    from trajspec_conformance.lifecycle import protocol  # noqa: F401 - says what to install, if aiohttp is missing
    from trajspec_conformance.lifecycle.host import GatewayHost

    return GatewayHost(adapter, options, without, tokenizer)


def work(
    name: str,
    source: str | Path | None,
    module: str | None,
    options: Line,
    without: Collection[str],
    tokenizer: str | None,
) -> int:
    gc.set_threshold(100_000)
    folder = Path(source) if source else None
    return serve(name, lambda: host_for(load_adapter(name, folder, module), options, without, tokenizer))


if __name__ == "__main__":
    sys.exit(work(**json.loads(sys.argv[1])))
