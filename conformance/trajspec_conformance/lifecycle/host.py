"""Answering a schedule's lines with a Python adapter."""

from collections.abc import Callable, Collection
from contextlib import closing

from attrs import evolve

from trajspec_conformance.lifecycle.protocol import GatewayAdapter
from trajspec_conformance.lifecycle.rig.clients import client_for
from trajspec_conformance.lifecycle.rig.conversation import converse
from trajspec_conformance.lifecycle.rig.rig import Rig
from trajspec_conformance.lifecycle.tokenizer import Tokenizer, load_tokenizer
from trajspec_conformance.trace import Line
from trajspec_conformance.wire.host import Host


class GatewayHost(Host):
    """`tokenizer` names the user's own, which each `converse` then uses."""

    def __init__(
        self,
        adapter: GatewayAdapter,
        options: Line | None = None,
        without: Collection[str] = (),
        tokenizer: str | None = None,
    ) -> None:
        super().__init__(adapter, options or {}, without)
        self.capabilities = evolve(self.capabilities, tokenizer=tokenizer)
        self._adapter, self._client = adapter, client_for(adapter.dialect)
        self._users_tokenizer = None if tokenizer is None else load_tokenizer(tokenizer)
        self._reset: Line = {}
        self._rig: Rig | None = None

    def prepare(self, line: Line, text: bytes) -> Callable[[], Line]:
        def call() -> Line:
            if line["op"] == "converse":
                with closing(self._new_rig(self._users_tokenizer or Tokenizer())) as rig:
                    self._start(rig)
                    return converse(rig, line)
            if line["op"] == "reset" or self._rig is None:
                self.close()
                self._reset, self._rig = line, self._new_rig(Tokenizer())
                self._start(self._rig)
            return self._rig.play(line)

        return lambda: self.inspector.observe(call)

    def close(self) -> None:
        rig, self._rig = self._rig, None
        if rig:
            rig.close()

    def _start(self, rig: Rig) -> None:
        rig.start(self._reset.get("gateway") or {}, self.constructor_options(self._reset))

    def _new_rig(self, tokenizer: Tokenizer) -> Rig:
        return Rig(self._adapter, self._client, tokenizer, threads="threads" in self.capabilities.supports)
