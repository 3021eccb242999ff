"""A base sample's ids, as the strings that a framework's path takes in."""

import json
from collections.abc import Mapping


def group_name(base_sample: Mapping[str, object]) -> str:
    return json.dumps(base_sample["group_index"])


def rollout_name(base_sample: Mapping[str, object]) -> str:
    """The path that is checked has to be given one, so a base sample without a rollout id gives its index."""
    given = base_sample["rollout_id"]
    return json.dumps(base_sample["index"] if given is None else given)


def id_named(name: str) -> object:
    return json.loads(name)
