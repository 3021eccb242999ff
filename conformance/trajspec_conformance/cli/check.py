from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from trajspec_conformance.cli.options import IMPL_HELP, Command, JsonFile, Module, Source, TimeLimit, progress_line
from trajspec_conformance.errors import CannotJudge


class LevelChoice(StrEnum):
    laws = "laws"
    exact = "exact"


def check(
    impl: Annotated[str | None, Argument(help=IMPL_HELP)] = None,
    source: Source = None,
    module: Module = None,
    command: Command = None,
    level: Annotated[LevelChoice | None, Option(help="Safety alone, or the rules too. Default: the adapter's.")] = None,
    seed: Annotated[int, Option(help="The same seed gives the same report.")] = 0,
    fail_fast: Annotated[bool, Option("--fail-fast", help="Stop at the first finding.")] = False,
    strict: Annotated[bool, Option("--strict", help="Fail on known deviations too.")] = False,
    waivers: Annotated[Path | None, Option(metavar="FILE", help="A TOML file of rules broken on purpose.")] = None,
    search: Annotated[float, Option(metavar="SECONDS", min=0, help="Spend this long on the stateful search.")] = 0,
    time_limit: TimeLimit = None,
    json_file: JsonFile = None,
    junit: Annotated[Path | None, Option(metavar="FILE", help="Also write the report as JUnit XML.")] = None,
    save: Annotated[Path, Option(metavar="DIR", help="Where the traces of failures go.")] = Path(".trajspec"),
) -> None:
    """Check an implementation against the laws, and against the rules."""
    from trajspec_conformance.check.run import Checker
    from trajspec_conformance.check.waivers import read_waivers
    from trajspec_conformance.render import files
    from trajspec_conformance.render.terminal import say, show_report
    from trajspec_conformance.wire.implementation import start

    waived = read_waivers(waivers) if waivers else ()
    with (
        progress_line() as progress,
        start(impl, command=command, source=source, module=module, time_limit=time_limit) as implementation,
    ):
        checker = Checker(
            implementation,
            level=level.value if level else None,
            seed=seed,
            strict=strict,
            fail_fast=fail_fast,
            waivers=waived,
        )
        report = checker.run(search_seconds=search, progress=progress)
    try:
        files.save_traces(report.failures, save, implementation.replay_options)
    except CannotJudge as error:  # The verdict stands without them.
        say("NOTE", f"{error}; choose another folder with --save", stderr=True)
    show_report(report)
    if json_file:
        files.write(json_file, files.as_json(report))
    if junit:
        files.write(junit, files.as_junit(report))
    raise Exit(0 if report.ok else 1)
