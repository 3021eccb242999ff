"""Check each framework in an environment of its own, save the reports, and redraw the comparison page."""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from functools import lru_cache, partial
from pathlib import Path

from tests.tools.comparison.environments import CHECKOUTS, ENVIRONMENTS, build
from tests.tools.comparison.page import PAGE, SAVED, drawn, saved_reports
from tests.tools.comparison.rows import ROWS
from trajspec_conformance.trace.encoding import as_json_lines

CONFIRMATIONS = Path(__file__).parent / "confirm"
FROM_GIT = {"slime": None} | {one.adapter: one for one in CHECKOUTS}
"""The environment of each project that is checked from a checkout. slime needs none of its own."""


class NotMeasured(Exception):
    pass


def measure(python, adapter, *options, source=None):
    """The full report of a check at level `laws`, each of its violations confirmed without trajspec."""
    variables = dict(os.environ)
    if source:
        options = (*options, "--source", source)
        variables |= {"PYTHONPATH": str(source), "PYTHONDONTWRITEBYTECODE": "1"}
    with tempfile.TemporaryDirectory() as scratch:
        confirm = partial(subprocess.run, cwd=scratch, env=variables, capture_output=True)
        check = ["check", adapter, *options, "--level", "laws", "--json", "report.json"]
        subprocess.run([python, "-m", "trajspec_conformance", *check], cwd=scratch, stdout=subprocess.DEVNULL)
        if not (path := Path(scratch, "report.json")).exists():
            raise NotMeasured("the check gave no report")
        report = json.loads(path.read_text())
        for failure in report["failures"]:
            script = CONFIRMATIONS / f"{adapter}--{failure['rule']}.py"
            if not script.exists() or confirm([python, script]).returncode:
                raise NotMeasured(f"{script.name} is missing or does not confirm: {failure['message']}")
    return report


def as_files(label, report):
    """By file name: the part of the report that the page draws on, and each of its traces."""
    files = {}

    def with_trace_apart(found):
        name = f"{label}--{found['rule']}.jsonl"
        files[name] = as_json_lines(found["trace"])
        return {key: found[key] for key in ("rule", "kind", "message", "laws")} | {"trace": name}

    saved = {
        "name": report["implementation"]["name"],
        "version": report["implementation"]["version"],
        **{key: report[key] for key in ("ok", "level", "seed", "cases", "operations", "exercised", "profile")},
        "unsupported": [one["capability"] for one in report["unsupported"]],
        **{key: [with_trace_apart(found) for found in report[key]] for key in ("failures", "known_deviations")},
    }
    return files | {f"{label}.json": json.dumps(saved, indent=1) + "\n"}


def save(label, files):
    for stale in SAVED.glob(f"{label}--*.jsonl"):
        stale.unlink()
    for name, text in files.items():
        (SAVED / name).write_text(text)
    redraw()


def redraw():
    PAGE.write_text(drawn(PAGE.read_text(), saved_reports()))


def verify(label, files):
    page, report = PAGE.read_text(), json.loads(files[f"{label}.json"])
    saved = json.loads((SAVED / f"{label}.json").read_text())
    if drawn(page, {label: report}) != drawn(page, {label: saved}):
        raise NotMeasured(f"the page no longer says what was measured:\n{files[f'{label}.json']}")


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m tests.tools.comparison.rebuild", description=__doc__)
    parser.add_argument("names", nargs="*", help="only these adapters (default: all on PyPI)")
    for name in FROM_GIT:
        parser.add_argument(f"--{name}", type=Path, metavar="CHECKOUT", help=f"also check {name}, from this checkout")
    parser.add_argument("--python311", default="python3.11", metavar="PATH", help="for most packages")
    parser.add_argument("--python312", default="python3.12", metavar="PATH", help="for packages that need Python 3.12")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the environments here for the next run")
    parser.add_argument("--verify", action="store_true", help="write nothing; fail if the page would change")
    parser.add_argument("--redraw", action="store_true", help="check nothing; draw the tables from what is saved")
    arguments = parser.parse_args()
    arguments.checkouts = {name: path.resolve() for name in FROM_GIT if (path := getattr(arguments, name))}
    known = {one.adapter for one in ENVIRONMENTS} | arguments.checkouts.keys()
    if unknown := set(arguments.names) - known:
        parser.error(f"unknown: {', '.join(sorted(unknown))}; choose from {', '.join(sorted(known))}")
    return arguments


def main():
    arguments = parse_arguments()
    if arguments.redraw:
        redraw()
        return 0

    scratch = tempfile.TemporaryDirectory()

    @lru_cache(maxsize=1)  # The rows of an environment are checked one after another.
    def interpreter(environment):
        scratch.cleanup()  # Some take several GB.
        python = {"3.11": arguments.python311, "3.12": arguments.python312, None: sys.executable}[environment.python]
        return build(environment, (arguments.keep or Path(scratch.name)).resolve() / environment.label, python)

    def from_pypi(environment, row):
        return measure(interpreter(environment), environment.adapter, *row.arguments)

    def from_checkout(name, source):
        commit = subprocess.check_output(["git", "-C", source, "rev-parse", "--short=8", "HEAD"], text=True)
        python = interpreter(FROM_GIT[name]) if FROM_GIT[name] else sys.executable
        report = measure(python, name, *ROWS[name].arguments, source=source)
        report["implementation"]["version"] = commit.strip()
        return report

    wanted = [one for one in ENVIRONMENTS if one.adapter in arguments.names or not arguments.names]
    checks = {
        row.label: partial(from_pypi, one, row)
        for one in wanted
        for row in ROWS.values()
        if row.environment == one.label
    }
    checks |= {name: partial(from_checkout, name, source) for name, source in arguments.checkouts.items()}
    failed = False
    for label, check in checks.items():
        print(f"{label} ...", flush=True)
        try:
            (verify if arguments.verify else save)(label, as_files(label, check()))
        except (NotMeasured, subprocess.CalledProcessError, OSError) as error:
            print(f"{label} failed, and its saved report is unchanged: {error}", file=sys.stderr)
            failed = True
    scratch.cleanup()
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
