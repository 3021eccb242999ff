"""The audit as one page that needs no other file."""

from collections.abc import Iterator
from importlib.resources import files

from trajspec_conformance.audit.report import AuditReport, exported_per_trained, loss
from trajspec_conformance.render.audit import wording
from trajspec_conformance.render.text import printable
from trajspec_conformance.words import counted

SESSIONS_ON_PAGE = 2000


def page(report: AuditReport) -> Iterator[str]:
    from jinja2 import Environment, StrictUndefined

    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    environment.filters |= {"n": "{:,}".format, "share": "{:.1%}".format, "counted": counted, "ratio": wording.ratio}
    template = environment.from_string(files(__package__).joinpath("page.html").read_text(encoding="utf-8"))
    pieces = template.stream(report=report, wording=wording, loss=loss, exported_per_trained=exported_per_trained)
    pieces.enable_buffering(1000)
    return map(printable, pieces)
