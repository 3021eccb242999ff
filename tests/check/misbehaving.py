"""Implementations that go wrong in ways that only a process boundary contains."""

import os
import random
import subprocess
import sys
import time
from pathlib import Path

from tests.faults.wrappers import Variant, around, exports, samples


def on_a_cut(action):
    def export(original, sid, **request):
        if request.get("max_sample_tokens"):
            action()
        return original(sid, **request)

    return Variant(around("get_trajectory", export))


def start_a_child_and_hang():
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(60)"])
    Path("pids").write_text(f"{os.getpid()} {child.pid}")
    time.sleep(60)


def die():
    print("\x1b[2Jlast words", file=sys.stderr, flush=True)
    os._exit(3)


def eat_memory():
    hoard = []
    while True:
        hoard.append(b"x" * 2**22)
        time.sleep(0.005)


EXPORTS = []


def wrong_from_the_third_export(rows, _):
    EXPORTS.append(rows)
    return [row | {"reward": 77} for row in rows] if len(EXPORTS) > 2 else rows


hangs = on_a_cut(start_a_child_and_hang)
dies = on_a_cut(die)
raises = on_a_cut(lambda: 1 / 0)
eats_memory = on_a_cut(eat_memory)
remembers_other_managers = Variant(exports(wrong_from_the_third_export))


def slow_once(seconds):
    """As a machine can stall: at the first cut of the first process, and never again."""

    def stall():
        if not Path("stalled").exists():
            Path("stalled").touch()
            time.sleep(seconds)

    return stall


CUTS = []


def hang_at_the_thirtieth_cut():
    CUTS.append(True)
    if len(CUTS) == 30:
        time.sleep(60)


def wrong_until_it_has_stalled(row, _):
    return {} if Path("stalled").exists() else {"status": "odd"}


def raises_on_an_empty_output(original, sid, **call):
    call["turn"]["output_ids"][-1]
    original(sid, **call)


def skip():
    import pytest

    pytest.skip("no GPU")


pauses_once = on_a_cut(slow_once(0.5))
stalls_once = on_a_cut(slow_once(60))
fails_then_stalls = Variant(samples(wrong_until_it_has_stalled), *stalls_once.wrappers)
takes_two_seconds = on_a_cut(lambda: time.sleep(2))
needs_an_output = Variant(around("record_turn", raises_on_an_empty_output))
flaky = Variant(exports(lambda rows, _: rows[1:] if random.SystemRandom().random() < 0.3 else rows))
skips = on_a_cut(skip)
hangs_when_worn = on_a_cut(hang_at_the_thirtieth_cut)
