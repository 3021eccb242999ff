"""Metadata that leaks: an item that one call was given turns up in the answer to another."""

from collections.abc import Collection, Mapping

from trajspec import Json


class GivenMetadata:
    """Remembers the items of metadata that calls have passed in."""

    def __init__(self) -> None:
        self._items: set[tuple[str, Json]] = set()

    def add(self, metadata: Mapping[str, Json] | None) -> None:
        self._items.update((metadata or {}).items())

    def leaked(self, metadata: Mapping[str, Json], sid: str, expected_keys: Collection[str]) -> list[str]:
        """The other keys of an answer about session `sid` that hold what some call was given.

        An implementation knows the id of that session without being told.
        """
        others = (item for item in metadata.items() if item[0] not in expected_keys and item[1] != sid)
        return sorted(key for key, _ in self._items.intersection(others))
