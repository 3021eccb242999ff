"""Every single-edit mutant of a Python module, decorated and module-level code included."""

import ast
import copy

COMPARISONS = {
    ast.Eq: [ast.NotEq, ast.Is],
    ast.NotEq: [ast.Eq, ast.Gt, ast.Lt],
    ast.Lt: [ast.LtE, ast.GtE, ast.NotEq],
    ast.LtE: [ast.Lt, ast.Gt, ast.Eq],
    ast.Gt: [ast.GtE, ast.LtE, ast.NotEq],
    ast.GtE: [ast.Gt, ast.Lt, ast.Eq],
    ast.Is: [ast.IsNot],
    ast.IsNot: [ast.Is],
    ast.In: [ast.NotIn],
    ast.NotIn: [ast.In],
}
OPERATORS = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Add, ast.FloorDiv: ast.Mult, ast.BitOr: ast.BitAnd}
FUNCTIONS = {"any": "all", "all": "any", "min": "max", "max": "min"}
WRAPPERS = {"list", "dict", "tuple", "int", "bool", "reversed", "sorted"}


def mutants(source):
    """Yields (description, mutated source). Docstrings, annotations and logging are left alone."""
    tree = ast.parse(source)
    seen = {ast.unparse(tree)}
    for parent, name, index, node in list(_places(tree)):
        for replacement in _replacements(node):
            _put(parent, name, index, replacement)
            mutated = ast.unparse(ast.fix_missing_locations(tree))
            _put(parent, name, index, node)
            if mutated not in seen:
                seen.add(mutated)
                yield f"line {node.lineno}: {_short(node)} -> {_short(replacement)}", mutated


def _put(parent, name, index, node):
    if index is None:
        setattr(parent, name, node)
    else:
        getattr(parent, name)[index] = node


def _short(node):
    return " ".join(ast.unparse(node).split())[:110]


def _places(parent):
    for name, value in ast.iter_fields(parent):
        if name in ("annotation", "returns", "msg"):
            continue
        for index, node in enumerate(value) if isinstance(value, list) else [(None, value)]:
            if isinstance(node, ast.AST) and not _is_inert(node):
                if hasattr(node, "lineno"):
                    yield parent, name, index, node
                yield from _places(node)


def _is_inert(node):
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant) or ast.unparse(node).startswith("logger.")
    return isinstance(node, ast.Assign) and ast.unparse(node).startswith(("__all__", "logger"))


def _changed(node, **fields):
    changed = copy.copy(node)
    vars(changed).update(fields)
    return changed


def _without_each(node, name):
    items = getattr(node, name)
    return [_changed(node, **{name: items[:at] + items[at + 1 :]}) for at in range(len(items))]


def _replacements(node):
    yield from _of_statement(node) if isinstance(node, ast.stmt) else _of_expression(node)
    if isinstance(node, ast.If | ast.IfExp | ast.While):
        tests = [ast.UnaryOp(ast.Not(), node.test), ast.Constant(True), ast.Constant(False)]
        yield from (_changed(node, test=test) for test in tests)


def _of_statement(node):
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Expr | ast.Assert | ast.Return | ast.Break | ast.Continue):
        yield ast.Pass()
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value:
        yield _changed(node, value=ast.Constant(None))
    if isinstance(node, ast.AugAssign):
        yield _changed(node, op=ast.Sub())
        yield ast.Assign([node.target], node.value, lineno=node.lineno)
    if isinstance(node, ast.Break | ast.Continue):
        yield ast.Continue() if isinstance(node, ast.Break) else ast.Break()
    if isinstance(node, ast.For):
        for template in ("list(X)[::-1]", "list(X)[1:]", "list(X)[:-1]", "list(X)[:1]"):
            yield _changed(node, iter=ast.parse(template.replace("X", ast.unparse(node.iter)), mode="eval").body)


def _of_expression(node):
    match node:
        case ast.Constant(value=bool(value)):
            yield ast.Constant(not value)
        case ast.Constant(value=int(value) | float(value)):
            yield from (ast.Constant(value + 1), ast.Constant(value - 1))
        case ast.Constant(value=str(value)):
            yield ast.Constant(f"XX{value}")
        case ast.Constant(value=None):
            yield ast.Constant(0)
        case ast.Compare(ops=ops):
            for at, op in enumerate(ops):
                yield from (_changed(node, ops=[*ops[:at], new(), *ops[at + 1 :]]) for new in COMPARISONS[type(op)])
            if isinstance(ops[0], ast.Is | ast.IsNot):
                yield node.left if isinstance(ops[0], ast.IsNot) else ast.UnaryOp(ast.Not(), node.left)
        case ast.BoolOp(op=op, values=values):
            yield _changed(node, op=ast.Or() if isinstance(op, ast.And) else ast.And())
            yield from _without_each(node, "values") if len(values) > 2 else values
        case ast.BinOp(op=op) if type(op) in OPERATORS:
            yield from (_changed(node, op=OPERATORS[type(op)]()), node.left, node.right)
        case ast.UnaryOp():
            yield node.operand
        case ast.Slice(lower=lower, upper=upper):
            for name, bound in (("lower", lower), ("upper", upper)):
                shifts = [ast.BinOp(bound, op(), ast.Constant(1)) for op in (ast.Add, ast.Sub)] if bound else []
                yield from (_changed(node, **{name: new}) for new in (None, *shifts))
        case ast.Call():
            yield from _of_call(node)
        case ast.Dict(keys=keys, values=values):
            for at in range(len(keys)):
                yield ast.Dict(keys[:at] + keys[at + 1 :], values[:at] + values[at + 1 :])
            yield ast.Dict(keys[::-1], values[::-1])


def _of_call(node):
    yield from _without_each(node, "keywords")
    name = getattr(node.func, "id", None)
    if name in FUNCTIONS:
        yield _changed(node, func=ast.Name(FUNCTIONS[name]))
    if name in WRAPPERS and len(node.args) == 1:
        yield node.args[0]
    if name == "len":
        yield from (ast.BinOp(node, op(), ast.Constant(1)) for op in (ast.Add, ast.Sub))
    if len(node.args) == 2:
        yield _changed(node, args=node.args[::-1])
