from collections.abc import Generator
from contextlib import closing, nullcontext
from itertools import count
from pathlib import Path
from typing import Annotated

from typer import Option

from trajspec_conformance.cli.options import JsonFile, MaxLoss, Traces, Waivers, progress_line
from trajspec_conformance.cli.report_files import require_writable
from trajspec_conformance.errors import CannotJudge, require_share


def audit(
    traces: Traces,
    json_file: JsonFile = None,
    html: Annotated[Path | None, Option(metavar="FILE", help="Also write the report as one page.")] = None,
    max_loss: MaxLoss = None,
    waivers: Waivers = None,
    forecast: Annotated[
        bool, Option("--forecast", help="Predict, with the reference, the sessions that have no recorded samples.")
    ] = False,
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
    from trajspec_conformance.audit.run import audit_files
    from trajspec_conformance.audit.tally import tally
    from trajspec_conformance.audit.tokenizer import add_text, load_decoder, tokenizer_file
    from trajspec_conformance.render.audit.json_report import JsonReport
    from trajspec_conformance.render.audit.page import SESSIONS_ON_PAGE, page
    from trajspec_conformance.render.audit.terminal import SESSIONS_SHOWN, show
    from trajspec_conformance.render.audit.wording import why_nothing_was_judged
    from trajspec_conformance.render.files import write
    from trajspec_conformance.trace.folders import trace_files

    require_share(max_loss)
    options = Options(_thresholds(what_if), pictures=html is not None, forecast=forecast, waived=_waived(waivers))
    notes: list[str] = []
    paths = trace_files(traces, notes.append)
    other_inputs = [waivers, tokenizer_file(tokenizer) if tokenizer else None]
    require_writable(json_file, html, inputs=[*paths, *filter(None, other_inputs)])
    decode = load_decoder(tokenizer) if tokenizer else None

    def events(json_report: JsonReport | None) -> Generator[Event, None, None]:
        yield from notes
        with progress_line() as progress:
            sessions = count(1)
            for event in audit_files(paths, options):
                if isinstance(event, Account):
                    progress(f"{event.file}, {next(sessions):,} sessions so far")
                if isinstance(event, Account) and decode:
                    add_text(event, decode)
                if isinstance(event, Account) and json_report:
                    json_report.add_session(event)
                yield event

    with TemporaryFile("w+") if json_file else nullcontext() as spool:
        json_report = JsonReport(spool) if spool else None
        with closing(events(json_report)) as stream:
            report = tally(stream, keep=SESSIONS_ON_PAGE if html else SESSIONS_SHOWN, max_loss=max_loss)
        if not report.has_verdict:
            raise CannotJudge(why_nothing_was_judged(report))
        try:
            if json_file and json_report:
                write(json_file, json_report.pieces(report), quoting=paths)
            if html:
                write(html, page(report), quoting=paths)
        finally:  # A full disk does not hide the verdict.
            show(report)
    return 1 if report.verdict == "FAIL" else 0


def _waived(path: Path | None) -> frozenset[str]:
    """A run need not show what is waived, so an unused waiver is no fault here."""
    from trajspec_conformance.check.waivers import read_waivers, unknown_name

    rules = frozenset(waiver.rule for waiver in read_waivers(path)) if path else frozenset[str]()
    for rule in sorted(rules):
        if fault := unknown_name(rule):
            raise CannotJudge(f"{path}: {rule}: {fault}")
    return rules


def _thresholds(listed: str | None) -> tuple[int, ...]:
    try:
        return () if listed is None else tuple(sorted({int(one) for one in listed.split(",")}))
    except ValueError:
        raise CannotJudge(f"--what-if {listed}: expected whole numbers with commas between, such as 0,256") from None
