from collections.abc import Generator
from contextlib import closing, nullcontext
from pathlib import Path
from typing import Annotated

from typer import Option

from trajspec_conformance.cli.options import JsonFile, Traces, progress_line
from trajspec_conformance.cli.report_files import require_writable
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
) -> int:
    """Account for every sampled token of a recorded run, and hold its samples to the laws."""
    from tempfile import TemporaryFile

    from trajspec_conformance.audit.account import Account, Event, Options
    from trajspec_conformance.audit.run import auditing
    from trajspec_conformance.audit.tally import tally
    from trajspec_conformance.audit.tokenizer import add_text, load_decoder, tokenizer_file
    from trajspec_conformance.render.audit.json_report import JsonReport
    from trajspec_conformance.render.audit.page import SESSIONS_ON_PAGE, page
    from trajspec_conformance.render.audit.terminal import SESSIONS_SHOWN, show
    from trajspec_conformance.render.files import write
    from trajspec_conformance.trace.reader import trace_files

    if max_loss is not None and not 0 <= max_loss <= 1:
        raise CannotJudge(f"--max-loss {max_loss:g}: expected a share from 0 to 1, such as 0.05")
    options = Options(_thresholds(what_if), pictures=html is not None)
    paths = trace_files(traces)
    require_writable(json_file, html, inputs=[*paths, tokenizer_file(tokenizer)] if tokenizer else paths)
    decode = load_decoder(tokenizer) if tokenizer else None

    def events(json_report: JsonReport | None) -> Generator[Event, None, None]:
        sessions = 0
        with auditing(paths, options) as files, progress_line() as progress:
            progress(f"{paths[0]} (1 of {len(paths)})")
            for done, (path, of_file) in enumerate(zip(paths, files, strict=True), 1):
                for event in of_file:
                    if isinstance(event, Account):
                        sessions += 1
                        if decode:
                            add_text(event, decode)
                        if json_report:
                            json_report.add_session(event)
                    progress(f"{path} ({done} of {len(paths)}), {sessions:,} sessions so far")
                    yield event

    with TemporaryFile("w+") if json_file else nullcontext() as spool:
        json_report = JsonReport(spool) if spool else None
        with closing(events(json_report)) as stream:
            report = tally(stream, keep=SESSIONS_ON_PAGE if html else SESSIONS_SHOWN, max_loss=max_loss)
        try:
            if json_file and json_report:
                write(json_file, json_report.pieces(report))
            if html:
                write(html, page(report))
        finally:  # A full disk does not hide the verdict.
            show(report)
    return 0 if report.ok else 1


def _thresholds(listed: str | None) -> tuple[int, ...]:
    try:
        return () if listed is None else tuple(sorted({int(one) for one in listed.split(",")}))
    except ValueError:
        raise CannotJudge(f"--what-if {listed}: expected whole numbers with commas between, such as 0,256") from None
