from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from trajspec_conformance.errors import CannotJudge


def spec(
    rule: Annotated[str | None, Argument(help="A rule, law or known deviation. Without it, list them all.")] = None,
    traces: Annotated[Path | None, Option(metavar="DIR", help="Write the golden cases there as traces.")] = None,
) -> int:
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
    return 0


def _print_rule(rule: str) -> None:
    from trajspec_conformance.lifecycle.cases import golden as of_gateway
    from trajspec_conformance.manager.cases import golden as of_manager
    from trajspec_conformance.spec_text import rule_texts

    text = rule_texts()[rule]
    print(f"{rule} ({text.chapter})\n\n{text.text}")
    for case in (*of_manager.golden_cases(), *of_gateway.golden_cases()):
        if rule in case.rules and case.text not in text.text:
            print(f"\n{case.text}")


def _write_cases(folder: Path, rule: str | None) -> None:
    from trajspec_conformance.lifecycle.cases import golden as of_gateway
    from trajspec_conformance.manager.cases import golden as of_manager
    from trajspec_conformance.manager.filter import turn_extras_of
    from trajspec_conformance.render.files import write
    from trajspec_conformance.render.text import one_line
    from trajspec_conformance.trace.encoding import as_json_lines, trace_line

    sessions, schedules = (
        [case for case in subject.golden_cases() if rule in (None, *case.rules)] for subject in (of_manager, of_gateway)
    )
    traces = {
        f"version-2/{case.name}" if turn_extras_of(case.operations) else case.name: of_manager.with_whole_answers(case)
        for case in sessions
    }
    traces |= {f"lifecycle/{case.name}": [*case.operations] for case in schedules}
    for name, operations in traces.items():
        write(folder / f"{name}.jsonl", as_json_lines(map(trace_line, operations)))
    print(one_line(f"wrote {len(traces)} traces to {folder}"))
