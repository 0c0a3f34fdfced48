"""What an expression reads, found without running it."""

from __future__ import annotations

import ast
from functools import lru_cache

from inner_os.machine.parsing import alone_and_quiet


@lru_cache(maxsize=256)
def nodes_of(source: str) -> tuple[ast.AST, ...]:
    try:
        with alone_and_quiet():
            return tuple(ast.walk(ast.parse(f"({source}\n)", mode="eval")))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        # Compiling it is what says why.
        return ()


def tree_of(source: str) -> ast.expr:
    """Of an expression that compiles."""
    node = nodes_of(source)[1]
    assert isinstance(node, ast.expr)
    return node


def source_of(node: ast.expr, source: str) -> str:
    """A part of `tree_of(source)` as it was written. `ast.unparse` would round a long number."""
    return ast.get_source_segment(f"({source}\n)", node) or ""


def is_same_expression(one: str, other: str) -> bool:
    """Whatever their spacing and quotes."""
    return [*map(ast.dump, nodes_of(one)[:1])] == [*map(ast.dump, nodes_of(other)[:1])]


def names_in(source: str) -> set[str]:
    return {node.id for node in nodes_of(source) if isinstance(node, ast.Name)}


def fields_in(source: str) -> set[str]:
    found = set()
    for node in nodes_of(source):
        match node:
            case ast.Attribute(ast.Name("data"), name) if name != "get":
                found.add(name)
            case ast.Subscript(ast.Name("data"), ast.Constant(str(name))):
                found.add(name)
    return found


def asked_of(function: str, source: str) -> set[str]:
    """The names that it gives to `member`, `in_state` or `approved`."""
    found = set()
    for node in nodes_of(source) if function in source else ():
        match node:
            case ast.Call(ast.Name(called), [ast.Constant(str(name))]) if called == function:
                found.add(name)
    return found


def states_named(source: str) -> set[str]:
    """The texts that `state` is compared with, whole."""
    found: list[ast.expr] = []
    for node in nodes_of(source) if "state" in source else ():
        match node:
            case ast.Compare(ast.Name("state"), [ast.Eq() | ast.NotEq()], [other]):
                found.append(other)
            case ast.Compare(other, [ast.Eq() | ast.NotEq()], [ast.Name("state")]):
                found.append(other)
            case ast.Compare(ast.Name("state"), _, [ast.List(items) | ast.Tuple(items)]):
                found += items
    return {n.value for n in found if isinstance(n, ast.Constant) and isinstance(n.value, str)}


def item_added(source: str, field: str) -> str | None:
    """The `item` of `data.field + [item]`."""
    match nodes_of(source)[1:2] if "+" in source else ():
        case [ast.BinOp(ast.Attribute() | ast.Subscript() as old, ast.Add(), ast.List([item]))]:
            if ast.unparse(old) in (f"data.{field}", f"data[{field!r}]"):
                return ast.unparse(item)
    return None


def opening_text(source: str) -> str:
    """The text that its value must begin with, such as "stock/" of `'stock/' + data.sku`."""
    node = next(iter(nodes_of(source)[1:]), None)
    while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add):
        node = node.left
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else ""
