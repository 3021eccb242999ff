"""Mutate the manager's reference model. Fail if a mutant survives, or changes an answer and gets past the tie to Lean.

    python -m tests.tools.mutation.reference [FILE ...]

The mutants are mutmut's, and those of `edits.py`, which also reaches module-level and decorated code. Each is written
into a temporary copy of the tree, and runs in a process of its own. Progress goes to stderr, a line a mutant.
The exceptions are listed in `equivalent.toml` and `same_answers.toml`. It needs `lake` on PATH.
"""

import argparse
import ast
import compileall
import gc
import multiprocessing
import os
import re
import resource
import runpy
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter, defaultdict
from contextlib import chdir, redirect_stdout
from itertools import takewhile
from operator import eq
from pathlib import Path
from types import SimpleNamespace

from mutmut.mutation.file_mutation import create_mutations, deep_replace

from tests.tools.mutation import edits

ROOT = Path(__file__).parents[3]
MODEL = Path("reference/trajspec")
COPIED = ["reference", "conformance", "spec", "tests/data", "tests/lean", "tests/tools/mutation", "tests/reference"]
SECONDS, SECONDS_FOR_REST_OF_TIE, BYTES = 10, 60, 2**31
SURVIVED, PAST_THE_TIE = "survived", "past the tie, killed by "


def mutants_of(path):
    """The source of each distinct mutant, with the generators that made it."""
    source, made_by = path.read_text("utf-8"), defaultdict(set)
    module, mutations, *_ = create_mutations(str(path), source)
    for mutation in mutations:
        mutated = deep_replace(module, mutation.original_node, mutation.mutated_node).code
        made_by[ast.unparse(ast.parse(mutated))].add("mutmut")
    for _, mutated in edits.mutants(source):
        made_by[ast.unparse(ast.parse(mutated))].add("edits")
    made_by.pop(ast.unparse(ast.parse(source)), None)
    return made_by


def name_of(path, mutated):
    """`file: before «old → new» after`, which stays the same when other lines move."""
    old, new = (re.findall(r"\w+|\s+|.", text) for text in (ast.unparse(ast.parse(path.read_text("utf-8"))), mutated))
    start = _common_start(old, new)
    end = _common_start(old[start:][::-1], new[start:][::-1])
    parts = old[max(start - 12, 0) : start], old[start : len(old) - end], new[start : len(new) - end]
    before, removed, added, after = map("".join, (*parts, old[len(old) - end :][:8]))
    return " ".join(f"{path.name}: {before}«{removed} → {added}»{after}".split())


def _common_start(one, other):
    return sum(takewhile(bool, map(eq, one, other)))


def _run(stages, stage_name, seconds):
    resource.setrlimit(resource.RLIMIT_AS, (BYTES, BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    for stage in stages:
        stage_name.value = stage.__name__.encode()
        if not stage():
            return
    stage_name.value = SURVIVED.encode()


def outcome_of(stages, seconds=SECONDS):
    """The stage that failed, raised, or ran out of time or memory."""
    context = multiprocessing.get_context("fork")
    stage_name = context.RawArray("c", 40)
    child = context.Process(target=_run, args=(stages, stage_name, seconds))
    child.start()
    child.join()
    return stage_name.value.decode()


def warm_stages(copy):
    """Run them once here, so that a child finds the data read and every library imported, but not the model."""
    sys.path[:0] = [str(copy), str(copy / "reference"), str(copy / "conformance")]
    compileall.compile_dir(copy, quiet=1)
    _forget("tests")
    stages = SimpleNamespace(**runpy.run_path(copy / "tests/tools/mutation/stages.py"))
    with redirect_stdout(sys.stderr):
        if failed := [stage.__name__ for stage in stages.STAGES if not stage()]:
            sys.exit(f"the model as it is fails: {', '.join(failed)}")
    _forget("tests", "trajspec", "trajspec_conformance")
    sys.dont_write_bytecode = True  # Two mutants of one size, written in one second, would share their bytecode.
    gc.freeze()
    return stages


def _forget(*packages):
    for name in [name for name in sys.modules if name.partition(".")[0] in packages]:
        del sys.modules[name]


def _killer(stages):
    """A mutant that has changed an answer past the tie's sample gets the rest of the tie."""
    outcome = outcome_of(stages.STAGES)
    if outcome in stages.SEE_ANSWERS and _rest_of_tie(stages) != SURVIVED:
        return stages.rest_of_tie.__name__
    return f"{PAST_THE_TIE}{outcome}" if outcome in stages.SEE_ANSWERS else outcome


def _rest_of_tie(stages):
    return outcome_of([stages.rest_of_tie], SECONDS_FOR_REST_OF_TIE)


def outcomes(copy, names):
    """(mutant, generators, outcome) for each mutant of the named files."""
    stages = warm_stages(copy)
    if failed := {outcome_of(stages.STAGES), _rest_of_tie(stages)} - {SURVIVED}:
        sys.exit(f"in a child, the model as it is fails: {', '.join(failed)}")
    for name in names:
        target = copy / MODEL / name
        original = Path(shutil.copy2(target, copy / name))
        for mutated, generators in mutants_of(original).items():
            target.write_text(mutated, "utf-8")
            yield name_of(original, mutated), generators, _killer(stages)
        shutil.move(original, target)


def _listed(name, left_out):
    groups = tomllib.loads(Path(__file__).with_name(name).read_text("utf-8"))["group"]
    return Counter(one for group in groups for one in group["mutants"] if one.split(":")[0] not in left_out)


def main():
    files = sorted(path.name for path in (ROOT / MODEL).glob("[a-z]*.py"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", metavar="FILE", default=files, help="such as drift.py; all by default")
    names = parser.parse_args().files
    if unknown := set(names) - set(files):
        parser.error(f"not a file of the model: {', '.join(unknown)}")
    others = set(files) - set(names)
    equivalent, same_answers = _listed("equivalent.toml", others), _listed("same_answers.toml", others)

    counts, survivors, past_the_tie = defaultdict(Counter), Counter(), Counter()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        copy = Path(scratch).resolve()
        for folder in COPIED:
            shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__", ".lake"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        # In a process of its own, since this one is forked for each mutant and has to stay small.
        subprocess.run([sys.executable, "-m", "tests.tools.mutation.tie", copy], cwd=ROOT, check=True)
        Path("setup.cfg").write_text(f"[mutmut]\nsource_paths={MODEL}\n")
        for mutant, generators, outcome in outcomes(copy, names):
            print(outcome, "+".join(sorted(generators)), mutant, sep="\t", file=sys.stderr, flush=True)
            survivors[mutant] += outcome == SURVIVED
            past_the_tie[mutant] += outcome.startswith(PAST_THE_TIE)
            for column in (*generators, "distinct"):
                counts[column][outcome] += 1

    for column, count in sorted(counts.items()):
        print(f"{column}: {count.total()} mutants, {dict(count)}")
    problems = [f"survived: {mutant}" for mutant in survivors - equivalent]
    problems += [f"listed as equivalent, but killed or gone: {mutant}" for mutant in equivalent - survivors]
    problems += [f"changed an answer, and got past the tie: {mutant}" for mutant in past_the_tie - same_answers]
    problems += [f"listed as past the tie, but is not: {mutant}" for mutant in same_answers - past_the_tie]
    sys.exit("\n".join(problems) or None)


if __name__ == "__main__":
    main()
