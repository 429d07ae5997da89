"""Whether the Python that a stage runs gives the same in every epoch, judged from its names. None of it is run.

A cache freezes whatever varies, so all that cannot be followed counts as varying.
"""

import dis
import functools
import re
import sys
import types
from typing import Any, Dict, Iterator, List, Sequence, Set

from ..storage import stacks

_MOST_OBJECTS, _MOST_ITEMS = 500, 16
# In the names of what draws random numbers.
_RANDOM_NAME = re.compile(
    r"rand|rng|shuffle|choice|permut|aug|noise|jitter|distort|uuid|^(rvs|sample|uniform|normal|integers|gauss|"
    r"standard_normal|binomial|poisson)$",
    re.IGNORECASE,
)
_POSITION_NAMES = frozenset(("next", "pop", "popleft", "get_nowait", "recv", "readline"))
_TIME_NAMES = frozenset(("now", "epoch"))
# These are random only in functions that are named so.
_PLAIN_PACKAGES = frozenset(
    """_io array base64 binascii builtins bz2 collections csv cv2 functools glob gzip h5py hashlib imageio io json
    librosa lzma math numpy operator os pandas pathlib pickle PIL posix posixpath re scipy skimage soundfile string
    struct tensorflow time unicodedata wave zlib _hashlib _struct _sre""".split()
)
_STORES = ("STORE_GLOBAL", "STORE_ATTR")


def _is_programs(file: Any) -> bool:
    return isinstance(file, str) and file.endswith(".py") and "-packages/" not in file and not stacks.is_framework(file)


def _nested(code: types.CodeType) -> Iterator[types.CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, types.CodeType):
            yield from _nested(constant)


def _keeps_state(code: types.CodeType) -> bool:
    return any(
        one.opname in _STORES or (one.opname == "STORE_DEREF" and one.argval in code.co_freevars)
        for one in dis.get_instructions(code)
    )


def _captured(function: Any) -> List[Any]:
    found = list(function.__defaults__ or ())
    for cell in function.__closure__ or ():
        try:
            found.append(cell.cell_contents)
        except ValueError:
            continue  # Not assigned yet.
    return found


def _member(its_class: type, name: str) -> Any:
    """Unlike `getattr`, it asks no descriptor and no metaclass."""
    return next((vars(base)[name] for base in its_class.__mro__ if name in vars(base)), None)


def _attributes(item: Any) -> Dict[str, Any]:
    """Empty for a proxy, whose `__dict__` is a property."""
    is_plain = type(_member(type(item), "__dict__")) in (types.GetSetDescriptorType, types.MemberDescriptorType)
    try:
        return dict(object.__getattribute__(item, "__dict__")) if is_plain else {}
    except AttributeError:
        return {}


def _function_in(member: Any) -> Any:
    return member.__func__ if type(member) in (staticmethod, classmethod, types.MethodType) else member


class Reach:
    """The program's code that a function can lead to."""

    def __init__(self, function: Any, skipped_methods: Sequence[str] = ()) -> None:
        self.may_vary = self.keeps_state = self.draws_random = False
        self._skipped = ("__init__", *skipped_methods)
        self._codes: List[types.CodeType] = []
        self.function_names: Set[str] = set()
        self._names: Set[str] = set()
        pending = [function]
        seen: Dict[int, Any] = {}  # It keeps each alive, so that no id is used twice.
        while pending and len(seen) < _MOST_OBJECTS:
            item = pending.pop()
            if id(item) not in seen:
                seen[id(item)] = item
                pending += self._follow(item)
        names = {name.lower() for name in self._names}
        self.draws_random |= any(map(_RANDOM_NAME.search, names))
        self.keeps_state |= bool(names & _POSITION_NAMES)
        is_unseen = bool(pending) or not self.function_names
        self.may_vary |= is_unseen or self.draws_random or self.keeps_state or bool(names & _TIME_NAMES)

    @property
    def digest(self) -> str:
        """Changes when that code is edited, and not when it moves."""
        import hashlib

        plain = (int, float, str, bytes, tuple)
        parts = {
            repr((code.co_code, code.co_names, [one for one in code.co_consts if type(one) in plain]))
            for code in self._codes
        }
        return hashlib.sha256(repr(sorted(parts)).encode()).hexdigest()[:16]

    def _follow(self, item: Any) -> List[Any]:
        sort = type(item)
        if sort is types.FunctionType:
            return self._follow_function(item)
        if sort is types.MethodType:
            return [item.__self__, item.__func__]
        if sort is types.BuiltinFunctionType:
            return [item.__self__]
        if sort is functools.partial:
            return [item.func, *item.args, *item.keywords.values()]
        if sort in (list, tuple, dict):
            return list(item.values() if sort is dict else item) if len(item) <= _MOST_ITEMS else []
        if issubclass(sort, types.ModuleType):
            return self._follow_module(_attributes(item))
        return self._follow_object(item, item if issubclass(sort, type) else sort)

    def _follow_function(self, function: Any) -> List[Any]:
        if not _is_programs(function.__code__.co_filename):
            self._check_library(function.__module__)
            return _captured(function) if str(function.__module__).startswith("tensorflow.python.data") else []
        codes = list(_nested(function.__code__))
        names = {name for code in codes for name in code.co_names}
        self._names |= names
        self.function_names.update(code.co_name for code in codes)
        self._codes += codes
        self.keeps_state |= any(map(_keeps_state, codes))
        return [*_captured(function), *(function.__globals__[name] for name in names if name in function.__globals__)]

    def _follow_module(self, members: Dict[str, Any]) -> List[Any]:
        if _is_programs(members.get("__file__")):
            return [member for name, member in members.items() if name in self._names]
        self._check_library(members.get("__name__"))
        return []

    def _follow_object(self, item: Any, its_class: type) -> List[Any]:
        if its_class.__name__ == "_GeneratorState":  # Where from_generator keeps its argument.
            return [_attributes(item).get("_generator")]
        if not _is_programs(_attributes(sys.modules.get(its_class.__module__)).get("__file__")):
            self._check_library(its_class.__module__)
            self.keeps_state |= _member(its_class, "__next__") is not None
            return []
        members = [_function_in(one) for name, one in vars(its_class).items() if name not in self._skipped]
        methods = [member for member in members if type(member) is types.FunctionType]
        return [*methods, *its_class.__bases__, *_attributes(item).values()]

    def _check_library(self, module: Any) -> None:
        name = str(module)
        self.draws_random |= "random" in name
        self.may_vary |= name.partition(".")[0] not in _PLAIN_PACKAGES or "keras" in name
