"""The literals of Python source: the keys, phrases, token ids and sizes that its behaviour may hang on.

Text that is only for people is left out: docstrings, annotations, and what is logged, raised or printed.
"""

import ast
import operator
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from random import Random
from typing import Any

from trajspec_conformance.wire.capabilities import SourceLiteral

LONGEST_TEXT, MOST_ITEMS = 200, 50
LARGEST_NUMBER = 2**63
EXAMPLES_OF_A_PATTERN = 2
FOR_PEOPLE = {"debug", "info", "warning", "warn", "error", "exception", "critical", "print", "getLogger"}
BOUNDING_KEYWORDS = {"maxlen", "maxsize"}
ARITHMETIC: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Pow: lambda base, power: base ** min(power, 128),
    ast.LShift: lambda value, bits: value << min(bits, 128),
}


def literals_of(tree: ast.Module, namespace: Mapping[str, object]) -> list[SourceLiteral]:
    """In the order of the source. `namespace` is the loaded module's, which also has the constants that it imports."""
    named = (namespace.get(node.id) for node in _code(tree) if isinstance(node, ast.Name) and node.id[:2] != "__")
    found = [*_in_source(tree), *(literal for value in named for literal in _held_by(value))]
    return list(dict.fromkeys(filter(_is_usable, found)))


def limits_of(tree: ast.Module, namespace: Mapping[str, object]) -> list[int]:
    """The integers that something is compared with or bounded by, directly or through a name."""
    bound: dict[str | None, set[object]] = {name: {value} for name, value in namespace.items() if type(value) is int}

    def numbers(expression: ast.AST) -> set[object]:
        return {one for node in _deciding(expression) for one in (_number(node), *bound.get(_name(node), ()))}

    for target, value in [*_bindings(tree)] * 2:  # Twice, as a default is often stored under a second name.
        if _name(target) and (not isinstance(value, (ast.Call, ast.BinOp)) or _number(value) is not None):
            bound.setdefault(_name(target), set()).update(numbers(value))
    bounding = (node for node in _code(tree) if _bounds_something(node))
    return sorted({abs(one) for node in bounding for one in numbers(node) if type(one) is int and _is_usable(one)})


def keys_written_by(tree: ast.Module) -> Iterator[str]:
    """Those that it may add to a dict of the caller's."""
    for node in _code(tree):
        keys: Sequence[ast.AST | None] = ()
        match node:
            case ast.Subscript(slice=key, ctx=ast.Store()) | ast.Call(ast.Attribute(attr="setdefault"), [key, *_]):
                keys = [key]
            case ast.Call(ast.Attribute(attr="update"), [ast.Dict(keys)]) | ast.BinOp(_, ast.BitOr(), ast.Dict(keys)):
                pass
            case ast.Dict(some) if None in some:
                keys = some
        yield from (key.value for key in keys if isinstance(key, ast.Constant) and isinstance(key.value, str))


def _is_usable(literal: SourceLiteral) -> bool:
    if isinstance(literal, tuple):
        return all(map(_is_usable, literal))
    return 0 < len(literal) <= LONGEST_TEXT if isinstance(literal, str) else abs(literal) < LARGEST_NUMBER


def _in_source(tree: ast.Module) -> Iterator[SourceLiteral]:
    for node in _code(tree):
        if (number := _number(node)) is not None:
            yield number
        elif isinstance(node, ast.Constant) and isinstance(node.value, str):
            yield node.value
        elif isinstance(node, (ast.Tuple, ast.List)):
            yield from _as_sequence([_number(item) for item in node.elts])
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute) and _name(node.func.value) == "re":
            patterns = (one.value for one in node.args[:1] if isinstance(one, ast.Constant))
            yield from (example for pattern in patterns for example in _examples(pattern))


def _held_by(value: object) -> Iterator[SourceLiteral]:
    if isinstance(value, re.Pattern):
        yield from _examples(value.pattern)
    elif isinstance(value, (str, int, float)) and type(value) in (str, int, float):
        yield value
    elif isinstance(value, (tuple, list, set, frozenset, dict)) and len(value) <= MOST_ITEMS:
        items = sorted(value, key=repr) if isinstance(value, (set, frozenset)) else list(value)
        yield from (item for item in items if type(item) in (str, int, float))


def _as_sequence(items: Sequence[int | float | None]) -> Iterator[tuple[int, ...]]:
    ids = tuple(item for item in items if isinstance(item, int))
    if 1 < len(ids) == len(items) <= MOST_ITEMS:
        yield ids


class _InSortedOrder(Random):
    """rstr chooses from sets, whose order changes from one process to the next."""

    def choice(self, options: Any) -> Any:
        return super().choice(sorted(options, key=repr))


def _examples(pattern: object) -> Iterator[str]:
    from rstr.xeger import Xeger

    if isinstance(pattern, str):
        maker = Xeger(_InSortedOrder(0), star_plus_limit=6)
        with suppress(re.error, LookupError, ValueError):  # rstr does not know every construct.
            yield from [maker.xeger(pattern) for _ in range(EXAMPLES_OF_A_PATTERN)]


@cache
def _code(tree: ast.Module) -> list[ast.AST]:
    return list(_deciding(tree))


def _deciding(node: ast.AST) -> Iterator[ast.AST]:
    """Every node that decides something, depth first. A number that is worked out counts as one node."""
    if _is_for_people(node):
        return
    yield node
    for name, children in ast.iter_fields(node) if _number(node) is None else ():
        if name not in ("annotation", "returns", "msg"):
            for child in children if isinstance(children, list) else [children]:
                yield from _deciding(child) if isinstance(child, ast.AST) else ()


def _is_for_people(node: ast.AST) -> bool:
    match node:
        case ast.Raise() | ast.Expr(ast.Constant()) | ast.Assign([ast.Name("__all__" | "__slots__")]):
            return True
    return isinstance(node, ast.Call) and _name(node.func) in FOR_PEOPLE


def _number(node: ast.AST) -> int | float | None:
    match node:
        case ast.Constant(int() | float() as value) if not isinstance(value, bool):
            return value
        case ast.UnaryOp(ast.USub(), operand) if (inner := _number(operand)) is not None:
            return -inner
        case ast.BinOp(left, op, right) if type(op) in ARITHMETIC:
            with suppress(ArithmeticError, TypeError, ValueError):  # Also where one side is no number.
                result = ARITHMETIC[type(op)](_number(left), _number(right))
                return result if isinstance(result, (int, float)) else None
    return None


def _name(node: ast.AST) -> str | None:
    """The last word of `x`, of `self.x` or of a parameter."""
    return getattr(node, "id", None) or getattr(node, "attr", None) or getattr(node, "arg", None)


def _bindings(tree: ast.Module) -> Iterator[tuple[ast.AST, ast.AST]]:
    for node in _code(tree):
        match node:
            case ast.Assign([target], value) | ast.AnnAssign(target, _, ast.AST() as value):
                yield target, value
            case ast.arguments():
                defaults = zip(
                    [*node.args, *node.kwonlyargs][::-1], [*node.defaults, *node.kw_defaults][::-1], strict=False
                )
                yield from ((parameter, default) for parameter, default in defaults if default)


def _bounds_something(node: ast.AST) -> bool:
    match node:
        case ast.Compare(ops=operators):
            return any(isinstance(one, (ast.Lt, ast.LtE, ast.Gt, ast.GtE, ast.Eq)) for one in operators)
        case ast.Slice() | ast.BinOp(op=ast.Mod() | ast.BitAnd()):
            return True
    return isinstance(node, ast.keyword) and node.arg in BOUNDING_KEYWORDS
