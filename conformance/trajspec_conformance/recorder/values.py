"""Reading the lists and samples that a training process hands to its manager, or gets back."""

from collections.abc import Iterable, Mapping, Sequence
from math import nan
from typing import Any

from trajspec_conformance.trace import Line
from trajspec_conformance.trace.plain import snapshot
from trajspec_conformance.wire.capabilities import SAMPLE_FIELDS

NUMBER_FIELDS = {
    "tokens": ("token_ids", "tokens"),
    "loss_mask": ("loss_mask",),
    "rollout_log_probs": ("logprobs", "rollout_log_probs"),
}
"""The names that samples are known to use. Of two, the last is read."""


def listed(items: Any) -> list[Any]:
    """A shallow copy of a sequence, an array or a tensor. Reading an iterator would take it from its owner."""
    if items is not None and not isinstance(items, Sequence):
        return list(items.tolist())
    return list(items or ())


def logprobs(values: Any) -> list[Any]:
    """A missing one is NaN, and so a finding. Most of a sample's are zero, which is shorter as an integer."""
    return [nan if value is None else value or 0 for value in listed(values)]


def fields_of(holder: Any, names: Iterable[str]) -> Line:
    """Those that it has, as keys or as attributes."""
    if isinstance(holder, Mapping):
        return {name: holder[name] for name in names if name in holder}
    return {name: getattr(holder, name) for name in names if hasattr(holder, name)}


def export_answer(result: Any, unsaid: set[str]) -> Line:
    """`unsaid` are the fields that the request could not hold, and that its samples so must not claim."""
    answer = fields_of(result, ["samples", "served_prompts"]) if isinstance(result, Mapping) else {"samples": result}
    if answer.get("served_prompts") is not None:
        answer["served_prompts"] = list(map(listed, listed(answer["served_prompts"])))
    return answer | {"samples": [_row(sample, unsaid) for sample in listed(answer["samples"])]}


def _row(sample: Any, unsaid: set[str]) -> Line:
    row = {name: snapshot(value) for name, value in fields_of(sample, sorted(SAMPLE_FIELDS - unsaid)).items()}
    for name, known_as in NUMBER_FIELDS.items():
        if not (found := fields_of(sample, known_as)):
            raise TypeError(f"a sample has no {' or '.join(known_as)}")
        row[name] = listed(found.popitem()[1])
    return row | {"rollout_log_probs": logprobs(row["rollout_log_probs"])}
