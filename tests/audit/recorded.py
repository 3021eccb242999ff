"""A made-up manager to record, and what can happen to its process."""

import copy
import json
import multiprocessing
import resource
from contextlib import contextmanager

from tests.audit.support import CLEAN, FIRST, audit, run
from trajspec_conformance.adapters.reference import ReferenceManager
from trajspec_conformance.trace.arguments import ARGUMENTS
from trajspec_conformance.trace.extends import LineExpander


class Manager(ReferenceManager):
    """As lax as slime about what it never reads, and with its threshold in the same place."""

    def __init__(self, threshold=1024):
        super().__init__(fork_threshold_tokens=threshold)
        self._fork_threshold = threshold

    def record_turn(self, sid, metadata=None, **call):
        super().record_turn(sid, **call)

    def get_trajectory(self, sid, reward=0.0, **request):
        self.has_session(sid)
        return [one | {"reward": reward} for one in super().get_trajectory(sid, **request)]


def send(manager, line, sid=None):
    arguments = {name: line[name] for name in ARGUMENTS.get(line["op"], ()) if name in line}
    return getattr(manager, line["op"])(sid or line["sid"], **copy.deepcopy(arguments))


def whole_session(manager, sid):
    for line in (FIRST, CLEAN):
        send(manager, line, sid)
    return manager.get_trajectory(sid, base_sample={})


def lines_of(path):
    expander = LineExpander()
    return [expander.whole(json.loads(text)) for text in path.read_text().splitlines()]


def endings(path, gaps=0):
    """Of a recording that both commands pass, but for so many gaps."""
    status, text, report = audit(path)
    found = [one["rule"] for one in report["data_findings"] if one["rule"] != "invented-logprob"]
    assert (found, report["violations"], run("replay", path).status) == (["unrecorded"] * gaps, [], 0), text
    assert status == bool(report["data_findings"])
    return sorted((one["sid"], one["ending"], one["trained"]) for one in report["sessions"])


@contextmanager
def disk_full_at(size):
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)


def in_child(function, *arguments):
    child = multiprocessing.get_context("fork").Process(target=function, args=arguments)
    child.start()
    child.join()
    return child.exitcode
