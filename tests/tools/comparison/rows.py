"""What the comparison page says of each row besides its measurements, as read from `rows.toml`."""

import json
import tomllib
from pathlib import Path

from attrs import field, frozen


@frozen(kw_only=True)
class Violation:
    what: str
    when: str
    verdict: str = "broken"  # Or another of the cells that the page explains.


@frozen(kw_only=True)
class Row:
    label: str  # The name of its saved report.
    environment: str  # The label of the environment that it is checked in.
    variant: str = ""  # Tells apart the rows of one package.
    options: dict = field(factory=dict)
    path: str
    default: str  # Begins with "no" if the path is off until a user turns it on.
    not_checked: str = ""
    note: str = ""
    holds: dict[str, str] = field(factory=dict)  # By law: what "holds" is limited to.
    not_judged: dict[str, str] = field(factory=dict)  # By law: why.
    violations: dict[str, Violation] = field(factory=dict)  # By law.

    @property
    def is_opt_in(self):
        return self.default.startswith("no")

    @property
    def arguments(self):
        return [word for name, value in self.options.items() for word in ("--option", f"{name}={json.dumps(value)}")]


def _row(label, facts):
    violations = {law: Violation(**one) for law, one in facts.get("violations", {}).items()}
    return Row(**{"label": label, "environment": label} | facts | {"violations": violations})


_FACTS = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
ROWS = {label: _row(label, facts) for label, facts in _FACTS.items()}
