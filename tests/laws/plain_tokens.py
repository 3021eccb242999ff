"""Tokens on a tuple. Packing an id into bytes would make CrossHair pick a value for it."""

from trajspec import Tokens


class PlainTokens(Tokens):
    __slots__ = ("ids",)

    def __init__(self, ids):
        self.ids = ids

    def is_prefix_of(self, other):
        return other.ids[: len(self.ids)] == self.ids

    def __add__(self, other):
        return PlainTokens(self.ids + other.ids)

    def __getitem__(self, span):
        return PlainTokens(self.ids[span])

    def __len__(self):
        return len(self.ids)

    def __iter__(self):
        return iter(self.ids)

    def __eq__(self, other):
        return self is other or (isinstance(other, PlainTokens) and self.ids == other.ids)

    def __repr__(self):
        return f"PlainTokens({self.ids})"
