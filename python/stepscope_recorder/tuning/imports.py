"""Runs our code just before or after a module is imported."""

import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, Dict, List, Set

_before: "Dict[str, List[Callable[[], None]]]" = {}
_after: "Dict[str, List[Callable[[Any], None]]]" = {}


def before(name: str, action: "Callable[[], None]") -> None:
    _before.setdefault(name, []).append(action)


def after(name: str, action: "Callable[[Any], None]") -> None:
    """It is given the module; at once, if that is there already."""
    if name in sys.modules:
        action(sys.modules[name])
    else:
        _after.setdefault(name, []).append(action)


def _attempt(action: "Callable[..., None]", *arguments: "Any") -> None:
    try:
        action(*arguments)
    except Exception as error:
        sys.stderr.write(f"stepscope: warning: some changes cannot be made: {type(error).__name__}: {error}\n")


class _Loader:
    def __init__(self, loader: "Any", name: str) -> None:
        self._loader, self._name = loader, name

    def __getattr__(self, name: str) -> "Any":
        return getattr(self._loader, name)

    def exec_module(self, module: "Any") -> None:
        module.__spec__.loader = module.__loader__ = self._loader
        for first in _before.pop(self._name, ()):
            _attempt(first)
        self._loader.exec_module(module)
        for action in _after.pop(self._name, ()):
            _attempt(action, module)


class _Finder:
    def __init__(self) -> None:
        self._finding: Set[str] = set()  # The recorder's finder also asks all the others.

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name in self._finding or (name not in _before and name not in _after):
            return None
        self._finding.add(name)
        try:
            later = [one for one in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(one, "find_spec")]
            spec: Any = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        finally:
            self._finding.discard(name)
        if spec is not None and hasattr(spec.loader, "exec_module"):
            spec.loader = _Loader(spec.loader, name)
        return spec


def watch() -> None:
    sys.meta_path.insert(0, _Finder())
