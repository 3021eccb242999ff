"""The tables of the comparison page, drawn from the saved reports."""

import json
import re
from pathlib import Path

from trajspec_conformance.manager.laws import LAWS

PAGE = Path(__file__).parents[3] / "conformance" / "docs" / "comparison.md"
SAVED = PAGE.with_suffix("")


def saved_reports():
    return [json.loads(path.read_text()) for path in sorted(SAVED.glob("*.json"))]


def drawn(text, reports):
    """`text` with each table, which stands between a `<!-- name -->` line and the next blank line, made anew."""
    for name, row in {"laws": _laws, "behaviours": _behaviours, "tokens": _tokens}.items():
        table = _table([{"Implementation": f"{one['name']} {one['version']}"} | row(one) for one in reports])
        text = re.sub(rf"(<!-- {name} -->\n)(\|.*\n)*", lambda found, table=table: found[1] + table, text)
    return text


def _laws(report):
    def link(label, found):
        return f"[{label}]({SAVED.name}/{found['trace']})"

    cells = {f"`{law}`": "holds" if law in report["exercised"] else "not judged" for law in LAWS}
    for found in reversed(report["failures"]):
        label = "**broken**" if found["kind"] == "law" else f"**{found['kind']}**"
        cells |= {f"`{law}`": link(label, found) for law in (found["rule"], *found["laws"])}
    return cells | {
        "Known deviations": ", ".join(link(found["rule"], found) for found in report["known_deviations"]),
        "Not asked": ", ".join(f"`{name}`" for name in report["unsupported"] if name not in ("intake", "drop", "cut")),
    }


def _behaviours(report):
    return {name.capitalize(): outcome for name, outcome in report["profile"]["behaviours"].items()}


def _tokens(report):
    profile = report["profile"]
    return {
        "Sampled tokens trained": f"{profile['trained_share']:.1%}",
        "Tokens exported per trained token": f"{profile['exported_per_trained']:.2f}",
    }


def _table(rows):
    lines = [rows[0], ["---"] * len(rows[0]), *(row.values() for row in rows)]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
