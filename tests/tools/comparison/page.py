"""The tables of the comparison page, drawn from the saved reports and the facts of each row."""

import json
import re
import shlex
from pathlib import Path

from tests.tools.comparison.rows import ROWS, Violation
from trajspec_conformance.manager.laws import LAWS

PAGE = Path(__file__).parents[3] / "conformance" / "docs" / "comparison.md"
SAVED = PAGE.with_suffix("")
UNEXPLAINED = Violation(what="", when="")
NOT_INPUTS = ("intake", "drop", "cut", "output_mask", "channels")
LAW_BROKEN_BY = {"cut-leaves-empty-sample": "shape", "deep-session-overflows-stack": "complete"}


def saved_reports():
    """By label, in the order of the rows."""
    return {label: json.loads(path.read_text()) for label in ROWS if (path := SAVED / f"{label}.json").exists()}


def drawn(text, reports):
    """`text` with each table, which stands between a `<!-- name -->` line and the next blank line, made anew."""
    for name, lines_of in TABLES.items():
        lines = [
            {"Implementation": _title(ROWS[label], report)} | line
            for label, report in reports.items()
            for line in lines_of(ROWS[label], report)
        ]
        table = _table(lines)
        text = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", lambda found, table=table: found[1] + table, text)
    return text


def _title(row, report):
    title = ", ".join(filter(None, (f"{report['name']} {report['version']}", row.variant)))
    return f"{title} (opt-in)" if row.is_opt_in else title


def _paths(row, report):
    command = shlex.join([report["name"], *row.arguments])
    yield {"Path": row.path, "Default": row.default, "Not checked": row.not_checked, "`NAME`": f"`{command}`"}


def _laws(row, report):
    def link(label, found):
        return f"[{label}]({SAVED.name}/{found['trace']})"

    cells = {law: f"holds {row.holds.get(law, '')}".strip() for law in LAWS}
    cells |= {law: "not judged" for law in LAWS if law not in report["exercised"]}
    cells |= {LAW_BROKEN_BY[one["rule"]]: "holds, but for a known deviation" for one in report["known_deviations"]}
    failures = report["failures"][::-1]
    # A law's own failure comes before one that breaks it on the way.
    for law, found in (
        {law: one for one in failures for law in one["laws"]} | {one["rule"]: one for one in failures}
    ).items():
        verdict = row.violations.get(found["rule"], UNEXPLAINED).verdict
        cells[law] = link("**broken**" if verdict == "broken" else verdict, found)
    yield {f"`{law}`": cells[law] for law in LAWS} | {
        "Known deviations": ", ".join(link(found["rule"], found) for found in report["known_deviations"]),
        "Not asked": ", ".join(f"`{name}`" for name in report["unsupported"] if name not in NOT_INPUTS),
    }


def _violations(row, report):
    for law, violation in row.violations.items():
        script = f"../../tests/tools/comparison/confirm/{report['name']}--{law}.py"
        yield {
            "Law": f"`{law}`",
            "What happens": violation.what,
            "When it matters": violation.when,
            "Script": f"[confirm]({script})",
        }


def _not_judged(row, _):
    for reason in dict.fromkeys(row.not_judged.values()):
        yield {"Law": ", ".join(f"`{law}`" for law, why in row.not_judged.items() if why == reason), "Why": reason}


def _behaviours(_, report):
    outcomes = report["profile"]["behaviours"].items()
    yield {name.capitalize(): "not asked" if outcome == "unsupported" else outcome for name, outcome in outcomes}


def _tokens(_, report):
    share, exported = (report["profile"][name] for name in ("trained_share", "exported_per_trained"))
    yield {
        "Sampled tokens trained": "not measured" if share is None else f"{share:.1%}",
        "Tokens exported per trained token": "not measured" if exported is None else f"{exported:.2f}",
    }


def _notes(row, _):
    if row.note:
        yield {"Note": row.note}


def _table(lines):
    rows = [lines[0], ["---"] * len(lines[0]), *(line.values() for line in lines)] if lines else []
    return "".join(f"| {' | '.join(cells)} |\n" for cells in rows)


TABLES = {
    "paths": _paths,
    "laws": _laws,
    "violations": _violations,
    "not judged": _not_judged,
    "behaviours": _behaviours,
    "tokens": _tokens,
    "notes": _notes,
}
