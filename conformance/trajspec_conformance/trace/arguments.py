"""The fields of a line that are an implementation's arguments."""

from attrs import fields_dict

from trajspec import BaseSample, Call, ExportRequest, TurnRecord
from trajspec_conformance.trace import Line

ARGUMENTS = {
    "record_turn": (*fields_dict(Call),),
    "get_trajectory": (*fields_dict(ExportRequest),),
    "open": ("sampling_defaults", "max_context_tokens"),
    "finish": ("base_sample", "reward", "extra_metadata", "wait_timeout"),
    "drop": ("wait_timeout",),
}
NESTED_FIELDS = {"turn": (*fields_dict(TurnRecord),), "base_sample": (*fields_dict(BaseSample),)}
OUTPUT_MASK_NAMES = ("output_loss_mask", "output_mask")
"""What forks of slime call that field of a turn."""


def arguments_of(line: Line) -> Line:
    """Without those that the line leaves out, and without the fields that the format does not know."""
    arguments = {name: line[name] for name in ARGUMENTS.get(line["op"], ()) if name in line}
    for name in NESTED_FIELDS.keys() & arguments.keys():
        arguments[name] = {key: value for key, value in arguments[name].items() if key in NESTED_FIELDS[name]}
    return arguments
