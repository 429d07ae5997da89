"""Whether Python that loads input shares state with the rest of the program, judged from its source."""

import ast
import functools
import linecache
import types
from typing import Any, Iterator, Optional, Set

from ..pipelines import python_code
from .change import UnfitError

_CHANGING_METHODS = frozenset(
    """add append appendleft clear discard extend fill insert put remove reverse seek setdefault sort update
    write""".split()
)


@functools.lru_cache(maxsize=64)
def _tree_of(file: str) -> ast.AST:
    return ast.parse("".join(linecache.getlines(file)))


def _root_of(node: Any) -> Optional[str]:
    while isinstance(node, (ast.Attribute, ast.Subscript)):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None


def _changed_in_place(tree: ast.AST) -> Iterator[Optional[str]]:
    for node in ast.walk(tree):
        if isinstance(node, ast.Subscript) and not isinstance(node.ctx, ast.Load):
            yield _root_of(node)
        elif isinstance(node, ast.Call) and isinstance(node.func, ast.Attribute):
            if node.func.attr in _CHANGING_METHODS:
                yield _root_of(node.func.value)
            elif node.func.attr == "shuffle" and node.args:
                yield _root_of(node.args[0])


def _names_bound(tree: ast.AST) -> Set[str]:
    return {node.id for node in ast.walk(tree) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _changes_shared(function: Any) -> bool:
    code = function.__code__
    for node in ast.walk(_tree_of(code.co_filename)):
        if not isinstance(node, (ast.FunctionDef, ast.Lambda)) or getattr(node, "name", "<lambda>") != code.co_name:
            continue
        if code.co_firstlineno not in [one.lineno for one in (node, *getattr(node, "decorator_list", ()))]:
            continue
        own = {*code.co_varnames, *code.co_cellvars, *_names_bound(node), None} - {"self"}
        changed = set(_changed_in_place(node)) - own
        if any(not isinstance(function.__globals__.get(name), types.ModuleType) for name in changed):
            return True
    return False


def _is_changed_later(function: Any) -> bool:
    """Whether a loop below it, or any function, changes a variable that it reads."""
    code = function.__code__
    read = {name for name in code.co_names if name in function.__globals__}.union(code.co_freevars)
    read -= {name for name in read if isinstance(function.__globals__.get(name), types.ModuleType)}
    for node in ast.walk(_tree_of(code.co_filename)):
        if isinstance(node, (ast.Global, ast.Nonlocal)) and read.intersection(node.names):
            return True
        is_later_loop = isinstance(node, (ast.For, ast.While)) and node.lineno > code.co_firstlineno
        if is_later_loop and read & (set(_changed_in_place(node)) | _names_bound(node)):
            return True
    return False


def check_can_run_ahead(code: Optional[python_code.Reach]) -> None:
    if code and code.uses_model:
        raise UnfitError("its Python uses a model, a session or a variable, which would be out of date if it ran ahead")


def check_can_overlap(code: Optional[python_code.Reach]) -> None:
    check_can_run_ahead(code)
    if code and (code.keeps_state or any(map(_changes_shared, code.functions))):
        raise UnfitError("its Python keeps state, so the order of its calls matters")


def check_can_be_skipped(code: python_code.Reach) -> None:
    check_can_overlap(code)
    if any(map(_is_changed_later, code.functions)):
        raise UnfitError("the program changes a variable that its Python reads")
