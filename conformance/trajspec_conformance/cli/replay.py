from collections import Counter
from contextlib import nullcontext
from typing import Annotated

from typer import Exit, Option

from trajspec_conformance.cli.options import IMPL_HELP, Command, Module, Source, TimeLimit, Traces, progress_line
from trajspec_conformance.errors import CannotJudge

SHOWN_PER_RULE = 3


def replay(
    traces: Traces,
    impl: Annotated[str | None, Option(metavar="IMPL", help=IMPL_HELP)] = None,
    source: Source = None,
    module: Module = None,
    command: Command = None,
    time_limit: TimeLimit = None,
) -> None:
    """Compare each `expect` of a trace with the reference, or with an implementation."""
    from trajspec_conformance.check.replay import Replay
    from trajspec_conformance.render.terminal import say
    from trajspec_conformance.render.text import counted
    from trajspec_conformance.render.witness import explain
    from trajspec_conformance.trace.reader import trace_files
    from trajspec_conformance.wire.implementation import start

    paths = trace_files(traces)
    found: Counter[str] = Counter()
    named = impl or command or source or module
    program = start(impl, command=command, source=source, module=module, time_limit=time_limit) if named else None
    with program or nullcontext(), progress_line() as progress:
        run = Replay(lambda warning: say("NOTE", warning, stderr=True), program)
        for done, path in enumerate(paths):
            progress(f"{path} ({done + 1} of {len(paths)})")
            for number, findings in run.findings(path):
                for finding in findings:
                    found[finding.rule] += 1
                    if found[finding.rule] <= SHOWN_PER_RULE:
                        say("FAIL", f"{path}:{number}: {finding.rule} ({finding.kind})", explain(finding))
    skipped = f"{counted(run.skipped, 'line')} skipped, needing a capability that the implementation lacks"
    if not run.judged and not found:
        raise CannotJudge(f"nothing to check: {skipped if run.skipped else 'no line has an expect'}")
    if run.skipped:
        say("UNSUPPORTED", skipped)
    totals = f"{counted(run.judged, 'answer')} in {counted(len(paths), 'file')}"
    say("FAIL" if found else "PASS", totals + "".join(f"; {rule}: {count}" for rule, count in found.items()))
    raise Exit(1 if found else 0)
