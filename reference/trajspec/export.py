"""Export: each run of each path gives a sample, which is cut, and left out if it trains nothing."""

from collections.abc import Iterator, Sequence

from attrs import frozen

from trajspec.drift import Link
from trajspec.export_rules import rules_of_export
from trajspec.fates import Fate, fates
from trajspec.inputs import ExportRequest
from trajspec.paths import Path, has_live_output, links, owns, paths, runs
from trajspec.rules import Rule
from trajspec.samples import Sample, cut, flags, sample_of, trains
from trajspec.state import Manager, drop_session, session_of, threshold


@frozen
class Draft:
    """A sample before the cut, and the indexes of those turns of its run that its path owns."""

    turns: tuple[int, ...]
    sample: Sample


@frozen
class Export:
    """The next state and the samples. The other fields say how the samples came about."""

    manager: Manager
    samples: tuple[Sample, ...]
    drafts: tuple[Draft, ...]
    fates: tuple[Fate, ...]
    links: tuple[Link, ...]
    rules: frozenset[Rule]


def get_trajectory(manager: Manager, sid: str, request: ExportRequest) -> Export:
    session, cap = session_of(manager, sid), request.max_sample_tokens
    every_path = tuple(paths(session, threshold(manager)))
    drafts = tuple(_drafts(every_path, request))
    samples = tuple(filter(trains, (cut(draft.sample, cap) for draft in drafts)))

    every_run = [run for path in every_path for run in runs(path)]
    every_link = links(every_path)
    return Export(
        manager=drop_session(manager, sid).manager,
        samples=samples,
        drafts=drafts,
        fates=fates(session, every_run, cap),
        links=every_link,
        rules=rules_of_export(
            manager, session, request, every_run, every_link, [one.sample for one in drafts], samples
        ),
    )


def _drafts(every_path: Sequence[Path], request: ExportRequest) -> Iterator[Draft]:
    for path in every_path:
        path_flags = flags(path)
        for run in filter(has_live_output, runs(path)):
            owned = tuple(turn.index for turn in run.turns if owns(path, turn))
            yield Draft(owned, sample_of(run, path_flags, request))
