import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from trajspec_conformance.cli.options import (
    IMPL_HELP,
    Against,
    Command,
    ConstructorOptions,
    GatewayTokenizer,
    JsonFile,
    LevelChoice,
    MaxLoss,
    Module,
    Source,
    TimeLimit,
    Waivers,
    Without,
    parsed_options,
    progress_line,
)
from trajspec_conformance.cli.report_files import require_writable
from trajspec_conformance.errors import CannotJudge

if TYPE_CHECKING:
    from trajspec_conformance.check.report import Report


def check(
    impl: Annotated[str | None, Argument(help=IMPL_HELP)] = None,
    source: Source = None,
    module: Module = None,
    command: Command = None,
    option: ConstructorOptions = None,
    without: Without = None,
    against: Against = None,
    tokenizer: GatewayTokenizer = None,
    corpus: Annotated[
        list[Path] | None, Option(metavar="TRACE", help="Your own sessions, to play and to vary. May be repeated.")
    ] = None,
    level: Annotated[LevelChoice | None, Option(help="Safety alone, or the rules too. Default: the adapter's.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same report.")] = 0,
    fail_fast: Annotated[bool, Option("--fail-fast", help="Stop at the first finding.")] = False,
    strict: Annotated[bool, Option("--strict", help="Fail on known deviations too.")] = False,
    waivers: Waivers = None,
    max_loss: MaxLoss = None,
    search: Annotated[float, Option(metavar="SECONDS", min=0, help="Spend this long on the stateful search.")] = 0,
    time_limit: TimeLimit = None,
    json_file: JsonFile = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write the report as JUnit XML.")] = None,
    save: Annotated[
        Path | None, Option(metavar="DIR", help="Where the traces of failures go. Default: .trajspec.")
    ] = None,
) -> int:
    """Check an implementation against the laws, and against the rules."""
    from trajspec_conformance.check.run import Check, Options
    from trajspec_conformance.check.waivers import read_waivers
    from trajspec_conformance.render.check_files import as_json, as_junit
    from trajspec_conformance.render.check_terminal import show
    from trajspec_conformance.render.files import write
    from trajspec_conformance.trace.folders import trace_files
    from trajspec_conformance.wiring import Target, suite_for

    quoted = trace_files(corpus or (), lambda _: None)
    require_writable(json_file, junit, inputs=[*filter(None, [waivers]), *quoted])
    waived = read_waivers(waivers) if waivers else ()
    target = Target(
        impl, command, source, module, time_limit, parsed_options(option), without or (), against, tokenizer
    )
    with progress_line() as progress, target.start() as implementation, _scratch_folder_for_hypothesis():
        options = Options(
            seed=seed,
            strict=strict,
            fail_fast=fail_fast,
            waivers=waived,
            search_seconds=search,
            max_loss=max_loss,
            progress=progress,
        )
        suite = suite_for(implementation, level.value if level else None, corpus or ())
        report = Check(implementation, suite, options).report()
    replays = _save_witnesses(
        report, save, target.replay_options(implementation.capabilities.layer, report.level), quoted
    )
    try:
        if json_file:
            write(json_file, as_json(report), quoted)
        if junit:
            write(junit, as_junit(report, replays), quoted)
    finally:  # A full disk does not hide the verdict.
        show(report, replays)
    return 0 if report.ok else 1


def _save_witnesses(
    report: "Report", folder: Path | None, replay_options: list[str], quoted: list[Path]
) -> list[str | None]:
    from trajspec_conformance.render.console import say
    from trajspec_conformance.render.saved_traces import DEFAULT_FOLDER, save_witness

    try:
        return [save_witness(cause, folder or DEFAULT_FOLDER, replay_options, quoted) for cause in report.failures]
    except CannotJudge as error:  # The verdict stands without them.
        say("NOTE", f"{error}; choose another folder with --save", stderr=True)
        return [None] * len(report.failures)


@contextmanager
def _scratch_folder_for_hypothesis() -> Iterator[None]:
    """Or it would leave its caches in the user's folder."""
    from tempfile import TemporaryDirectory

    with TemporaryDirectory() as folder:
        os.environ.setdefault("HYPOTHESIS_STORAGE_DIRECTORY", folder)
        yield
