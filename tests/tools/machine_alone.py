"""How many of the catalogued faults the stateful machine catches, with no golden case and no sweep.

python -m tests.tools.machine_alone [--seeds N]
"""

import argparse
from concurrent.futures import ProcessPoolExecutor
from functools import partial

from tests.faults.catalogue import FAULTS
from tests.support import check_only
from trajspec_conformance.check import witness
from trajspec_conformance.check.suite import SEARCH
from trajspec_conformance.wire.implementation import InProcess
from trajspec_conformance.worker import host_for


def is_caught(seed, name):
    witness.SHRINK_BUDGET = 0
    return not check_only(InProcess(host_for(FAULTS[name][1])), [SEARCH], seed=seed, fail_fast=True).ok


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=5)
    with ProcessPoolExecutor() as pool:
        for seed in range(parser.parse_args().seeds):
            caught = pool.map(partial(is_caught, seed), FAULTS)
            missed = [name for name, found in zip(FAULTS, caught, strict=True) if not found]
            print(f"seed {seed}: {len(FAULTS) - len(missed)} of {len(FAULTS)}; missed: {', '.join(missed)}", flush=True)


if __name__ == "__main__":
    main()
