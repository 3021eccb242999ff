from contextlib import nullcontext
from functools import partial
from typing import Annotated

from typer import Option

from trajspec_conformance.cli.options import (
    IMPL_HELP,
    Against,
    Command,
    ConstructorOptions,
    GatewayTokenizer,
    LevelChoice,
    Module,
    Source,
    TimeLimit,
    Traces,
    Without,
    parsed_options,
    progress_line,
)


def replay(
    traces: Traces,
    impl: Annotated[str | None, Option(metavar="IMPL", help=IMPL_HELP)] = None,
    source: Source = None,
    module: Module = None,
    command: Command = None,
    option: ConstructorOptions = None,
    without: Without = None,
    against: Against = None,
    tokenizer: GatewayTokenizer = None,
    time_limit: TimeLimit = None,
    level: Annotated[LevelChoice, Option(help="Safety alone, or the rules too.")] = LevelChoice.exact,
) -> int:
    """Compare each `expect` of a trace with the reference, or with an implementation."""
    from trajspec_conformance.check.replay import Replay
    from trajspec_conformance.render.console import say
    from trajspec_conformance.render.replay_terminal import show
    from trajspec_conformance.trace.folders import trace_files
    from trajspec_conformance.wiring import Target, subject_of

    warn = partial(say, "NOTE", stderr=True)
    paths = trace_files(traces, warn)
    named = any(one is not None for one in (impl, command, source, module, option, without, against, tokenizer))
    target = Target(
        impl, command, source, module, time_limit, parsed_options(option), without or (), against, tokenizer
    )
    program = target.start() if named else None
    with program or nullcontext(), progress_line() as progress:
        run = Replay(subject_of, program, level.value)
        for done, path in enumerate(paths):
            progress(f"{path} ({done + 1} of {len(paths)})")
            run.add(path, warn)
    show(report := run.report())
    return 0 if report.ok else 1
