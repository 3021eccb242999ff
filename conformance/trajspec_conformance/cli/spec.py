from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trajspec_conformance.errors import CannotJudge


def spec(
    rule: Annotated[str | None, Argument(help="A rule, law or known deviation. Without it, list them all.")] = None,
    traces: Annotated[Path | None, Option(metavar="DIR", help="Write the golden cases there as traces.")] = None,
) -> None:
    """Print a rule and its examples."""
    from difflib import get_close_matches
    from itertools import groupby

    from trajspec_conformance.spec_text import rule_texts

    rules = rule_texts()
    if rule is not None and rule not in rules:
        near = [name for name in rules if rule in name] or get_close_matches(rule, rules)
        raise CannotJudge(f"no rule is called {rule!r}; " + (f"try {', '.join(near)}" if near else "`spec` lists them"))
    if traces:
        _write_cases(traces, rule)
    elif rule:
        _print_rule(rule)
    else:
        for chapter, texts in groupby(rules.values(), key=lambda text: text.chapter):
            print(chapter, *(f"  {text.id}\n      {text.sentence}" for text in texts), sep="\n")


def _print_rule(rule: str) -> None:
    from trajspec_conformance.cases.golden import golden_cases
    from trajspec_conformance.lifecycle.cases import golden_schedules
    from trajspec_conformance.spec_text import rule_texts

    text = rule_texts()[rule]
    print(f"{rule} ({text.chapter})\n\n{text.text}")
    for case in (*golden_cases(), *golden_schedules()):
        if rule in case.rules and case.text not in text.text:
            print(f"\n{case.text}")


def _write_cases(folder: Path, rule: str | None) -> None:
    from trajspec_conformance.cases.golden import as_trace, golden_cases
    from trajspec_conformance.lifecycle.cases import golden_schedules
    from trajspec_conformance.render.files import as_json_lines, write

    traces = {case.name: as_trace(case) for case in golden_cases() if rule in (None, *case.rules)}
    traces |= {f"lifecycle/{case.name}": [*case.lines] for case in golden_schedules() if rule in (None, *case.rules)}
    for name, lines in traces.items():
        write(folder / f"{name}.jsonl", as_json_lines(lines))
    print(f"wrote {len(traces)} traces to {folder}")
