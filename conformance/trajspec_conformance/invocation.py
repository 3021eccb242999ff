"""The arguments that `conformance_tests` and `state_machine` share, and what they stand for."""

import atexit
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypedDict

from attrs import frozen

from trajspec_conformance.adapters.registry import load_adapter
from trajspec_conformance.check.report import Cause
from trajspec_conformance.check.run import Options
from trajspec_conformance.check.suite import Suite
from trajspec_conformance.check.waivers import read_waivers
from trajspec_conformance.errors import CannotJudge
from trajspec_conformance.manager.protocol import Adapter
from trajspec_conformance.render.cause import describe, headline
from trajspec_conformance.render.saved_traces import DEFAULT_FOLDER, save_witness
from trajspec_conformance.render.text import paragraph
from trajspec_conformance.trace.folders import trace_files
from trajspec_conformance.wire.capabilities import Level
from trajspec_conformance.wire.implementation import Implementation, InProcess
from trajspec_conformance.wiring import Target, suite_for
from trajspec_conformance.worker import host_for


class Arguments(TypedDict, total=False):
    """Those of `trajspec check`. With `in_process`, the implementation runs under the debugger's eyes."""

    source: str | Path | None
    module: str | None
    command: str | None
    options: Mapping[str, object]
    without: str | Sequence[str]
    against: str | Path | None
    corpus: str | Path | Sequence[str | Path]
    tokenizer: str | Path | None
    level: Level | None
    seed: int
    strict: bool
    waivers: str | Path | None
    max_loss: float | None
    time_limit: float | None
    in_process: bool


@frozen
class Invocation:
    target: Target
    implementation: Implementation
    suite: Suite
    options: Options
    corpus: Sequence[Path]

    def in_full(self, cause: Cause) -> str:
        try:
            options = self.target.replay_options(self.implementation.capabilities.layer, self.suite.level)
            replay, notes = save_witness(cause, DEFAULT_FOLDER, options, self.corpus), []
        except CannotJudge as error:  # The verdict stands without it.
            replay, notes = None, [f"note: {error}"]
        return paragraph([headline(cause), *describe(cause, replay, with_tree=self.suite.level == "exact"), *notes])


def invoke(impl: str | Adapter | None, given: Arguments) -> Invocation:
    """The implementation is left running, until Python exits if pytest collects tests and runs none."""
    if unknown := sorted(given.keys() - Arguments.__optional_keys__):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    waivers, source, against = (given.get("waivers"), given.get("source"), given.get("against"))
    waived = read_waivers(Path(waivers)) if waivers else ()
    target = Target(
        name=impl if isinstance(impl, str) else None,
        command=given.get("command"),
        source=Path(source) if source else None,
        module=given.get("module"),
        time_limit=given.get("time_limit"),
        options=given.get("options", {}),
        without=_listed(given.get("without", ())),
        against=None if against is None else str(against),
        tokenizer=None if (tokenizer := given.get("tokenizer")) is None else str(tokenizer),
    )
    if impl is None or (isinstance(impl, str) and not given.get("in_process")):
        implementation = target.start()
    elif isinstance(impl, str) or against is None:
        adapter = load_adapter(impl, target.source, target.module) if isinstance(impl, str) else impl
        host = host_for(adapter, {**target.options}, target.without, target.tokenizer)
        implementation = target.beside_earlier_version(InProcess(host))
    else:
        raise CannotJudge("`against` loads the adapter a second time, and so needs its name")
    corpus = [Path(one).absolute() for one in _listed(given.get("corpus", ()))]
    atexit.register(implementation.close)
    try:
        suite = suite_for(implementation, given.get("level"), corpus)
    except BaseException:
        implementation.close()
        raise
    options = Options(
        seed=given.get("seed", 0), strict=given.get("strict", False), waivers=waived, max_loss=given.get("max_loss")
    )
    return Invocation(target, implementation, suite, options, trace_files(corpus, lambda _: None))


def _listed(items: str | Path | Sequence[str | Path]) -> list[str]:
    return [str(items)] if isinstance(items, (str, Path)) else list(map(str, items))
