from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from typer import Exit, Option

from trajspec_conformance.cli.options import JsonFile, Traces, progress_line
from trajspec_conformance.errors import CannotJudge


def audit(
    traces: Traces,
    json_file: JsonFile = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write the report as one page.")] = None,
    max_loss: Annotated[
        float | None, Option(metavar="SHARE", help="Fail if more than this share of the tokens is lost, from 0 to 1.")
    ] = None,
    tokenizer: Annotated[
        str | None,
        Option(metavar="NAME_OR_PATH", help="Show tokens as text: a tokenizer.json, its folder, or a model."),
    ] = None,
    what_if: Annotated[
        str | None,
        Option(metavar="THRESHOLDS", help="Compare other values of fork_threshold_tokens, as in 0,256,4096."),
    ] = None,
) -> None:
    """Account for every sampled token of a recorded run, and hold its samples to the laws."""
    from tempfile import TemporaryFile

    from trajspec_conformance.audit.account import Options
    from trajspec_conformance.audit.page import SESSIONS_ON_PAGE, page
    from trajspec_conformance.audit.report import Report
    from trajspec_conformance.audit.run import auditing
    from trajspec_conformance.audit.terminal import SESSIONS_SHOWN, show
    from trajspec_conformance.audit.tokenizer import load_decoder
    from trajspec_conformance.render.files import write
    from trajspec_conformance.trace.reader import trace_files

    if max_loss is not None and not 0 <= max_loss <= 1:
        raise CannotJudge(f"--max-loss {max_loss:g}: expected a share from 0 to 1, such as 0.05")
    options = Options(_thresholds(what_if), pictures=html is not None)
    paths = trace_files(traces)
    for output in filter(None, (json_file, html)):
        is_trace = output.name.endswith((".jsonl", ".jsonl.gz")) or output.resolve() in map(Path.resolve, paths)
        if is_trace and output.is_file():
            raise CannotJudge(f"{output}: the report would overwrite a trace")
    decode = load_decoder(tokenizer) if tokenizer else None
    with TemporaryFile("w+") if json_file else nullcontext() as spool:
        report = Report(SESSIONS_ON_PAGE if html else SESSIONS_SHOWN, max_loss, decode, spool)
        with auditing(paths, options) as files, progress_line() as progress:
            progress(f"{paths[0]} (1 of {len(paths)})")
            for done, (path, events) in enumerate(zip(paths, files, strict=True), 1):
                for event in events:
                    report.add(event)
                    progress(f"{path} ({done} of {len(paths)}), {report.totals.sessions:,} sessions so far")
        if not report.totals.sessions and not report.problems:
            raise CannotJudge("; ".join(["nothing to audit: no session has a turn or a sample", *report.notes]))
        if json_file:
            write(json_file, report.as_json())
    if html:
        write(html, page(report))
    show(report)  # Last, as a reader that closes the pipe must not cost the files.
    raise Exit(0 if report.ok else 1)


def _thresholds(listed: str | None) -> tuple[int, ...]:
    try:
        return () if listed is None else tuple(sorted({int(one) for one in listed.split(",")}))
    except ValueError:
        raise CannotJudge(f"--what-if {listed}: expected whole numbers with commas between, such as 0,256") from None
