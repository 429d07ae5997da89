"""Whether the Python that a stage runs gives the same in every epoch, judged from its names. None of it is run.

A cache freezes whatever varies, so all that cannot be followed counts as varying.
"""

import dis
import functools
import re
import sys
import types
from typing import Any, Dict, Iterator, List, Set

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
_MODEL_CLASSES = frozenset(("Model", "BaseSession", "Variable", "Estimator", "EstimatorV2"))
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

    def __init__(self, function: Any, method: str = "") -> None:
        """With `method`, `function` is an object, and only methods that that one can lead to are followed."""
        self.may_vary = self.keeps_state = self.draws_random = self.uses_model = False
        self._method = method
        self.functions: List[Any] = []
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
        self.functions.append(function)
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
        bases = [
            base for base in its_class.__mro__ if str(base.__module__).startswith(("tensorflow", "keras", "tf_keras"))
        ]
        self.uses_model |= item is not its_class and any(base.__name__ in _MODEL_CLASSES for base in bases)
        if not _is_programs(_attributes(sys.modules.get(its_class.__module__)).get("__file__")):
            self._check_library(its_class.__module__)
            # Keras's iterators over images can also be read by index, and then have no position.
            is_of_images = bool(self._method) and _member(its_class, "_flow_index") is not None
            self.draws_random |= is_of_images
            self.keeps_state |= not is_of_images and _member(its_class, "__next__") is not None
            return []
        members = {name: _function_in(one) for name, one in vars(its_class).items() if name != "__init__"}
        wanted = self._methods_reached(its_class) if self._method else members
        methods = [one for name, one in members.items() if name in wanted and type(one) is types.FunctionType]
        return [*its_class.__bases__, *_attributes(item).values(), *methods]

    def _methods_reached(self, its_class: type) -> Set[str]:
        reached = {self._method, "__call__"} | self._names
        pending = list(reached)
        while pending:
            name = pending.pop()
            for base in its_class.__mro__:
                code = getattr(_function_in(vars(base).get(name)), "__code__", None)
                new = {one for inner in (_nested(code) if code else ()) for one in inner.co_names} - reached
                reached |= new
                pending += new
        self._names |= {name for name in reached if _member(its_class, name) is not None}
        return reached

    def _check_library(self, module: Any) -> None:
        name = str(module)
        self.draws_random |= "random" in name
        self.may_vary |= name.partition(".")[0] not in _PLAIN_PACKAGES or "keras" in name
