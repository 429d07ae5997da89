"""The methods of a dataset that the program calls. Each call is remembered, so that it can be made again elsewhere.

Changes with the hook "last_stages" are offered only where no stage of the program's follows. Those with the
hook "restarts" are made here too.
"""

import contextlib
import functools
import inspect
import io
import itertools
import sys
import weakref
from typing import Any, Callable, Dict, Iterator, List, Optional, Sequence

from ...core import release
from ...pipelines import stages
from ...storage import stacks
from .. import imports, seeds, sites, structures
from ..change import UnfitError
from ..plan import Plan

_METHODS = """apply batch bucket_by_sequence_length cache concatenate enumerate filter flat_map from_generator
    group_by_window ignore_errors interleave list_files map padded_batch prefetch ragged_batch repeat scan shard shuffle
    skip take take_while unbatch window with_options zip""".split()


class Call:
    """`args` begin with the dataset that it was made on, unless the method is static."""

    def __init__(self, method: str, make: Callable[..., Any], args: Sequence[Any], kwargs: Dict[str, Any]) -> None:
        self.method, self.make, self.args, self.kwargs = method, make, args, kwargs
        with seeds.noting() as self.seeds:
            self._held = make(*args, **kwargs)
        self._dataset = weakref.ref(self._held)
        self.has_reader = False
        self.written_as = method
        if method == "list_files":
            self._stand_for_its_shuffle()

    def _stand_for_its_shuffle(self) -> None:
        """`list_files` ends with one by default, which can be moved like any other."""
        last = self._held
        while "_dataset" in vars(last):  # Version 1 wraps each dataset.
            last = last._dataset
        if stages.type_of(last) == "ShuffleDataset":
            seed = inspect.signature(self.make).bind(*self.args, **self.kwargs).arguments.get("seed")
            self.method, self.make = "shuffle", lambda source, size: source.shuffle(size, seed)
            self.args, self.kwargs = (last._input_dataset, last._buffer_size), {}

    @property
    def dataset(self) -> Any:
        return self._dataset()

    def hand_over(self) -> Any:
        """The dataset holds its call. If the call went on holding the dataset, neither would be freed in time."""
        dataset = self.dataset
        for call in itertools.takewhile(lambda one: one._held is not None, self.upstream()):
            call._held = None
        return dataset

    @property
    def before(self) -> "Optional[Call]":
        return getattr(self.args[0], "_stepscope_call", None) if self.args else None

    def upstream(self) -> "Iterator[Call]":
        """This call, and then those before it."""
        call: Optional[Call] = self
        while call:
            yield call
            call = call.before

    @property
    def function(self) -> Any:
        return next(filter(callable, [*self.args, *self.kwargs.values()]), None)

    @property
    def stage(self) -> stages.Stage:
        return stage_of(self.dataset)

    def again(self, source: Any, make: Optional[Callable[..., Any]] = None) -> "Call":
        """The same call on another dataset. Its function is traced again, and what that prints was printed already."""
        with seeds.repeating(self.seeds), contextlib.redirect_stdout(io.StringIO()):
            return Call(self.method, make or self.make, (source, *self.args[1:]), self.kwargs).remembered()

    def then(self, method: str, *args: Any) -> "Call":
        return Call(method, getattr(type(self.dataset), method), (self.dataset, *args), {}).remembered()

    def remembered(self) -> "Call":
        self.dataset.__dict__["_stepscope_call"] = self
        return self


def stage_of(dataset: Any) -> stages.Stage:
    stage = stages.last_stage_of(dataset)
    if stage is None:
        raise UnfitError("its stages cannot be seen")
    return stage


def kept_from_repeat(call: Call) -> Call:
    """For a stage that a map used to follow. Older versions fuse `shuffle` with a `repeat` that comes straight after
    it, and the two then give another order."""
    if call.method != "shuffle" or release.version() >= (2, 4) or call.stage.traits & stages.ENDLESS:
        return call
    return call.then("take", sys.maxsize)


class _Hook:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._recent: List[Any] = []
        plan.before_step.append(self._survey_last_stages)

    def _survey_last_stages(self) -> None:
        while self._recent:
            call, site, _ = self._recent.pop(0)
            if not call.has_reader:
                self._plan.survey("last_stages", call, site)

    def _visit(self, call: Call, site: sites.Site) -> Call:
        is_in_graph = not release.module("eager.context").executing_eagerly()
        if self._plan.is_survey:
            for given in structures.leaves([one for one in call.args if not isinstance(one, list)]):
                if hasattr(given, "_stepscope_call"):
                    given._stepscope_call.has_reader = True
            self._plan.survey("datasets", call, site)
            self._recent.append((call, site, call.dataset))
            if is_in_graph:
                call.dataset._variant_tensor.op._stepscope_visit = (call, site, call.dataset)
        hooks = ("datasets", "restarts", "last_stages") if is_in_graph else ("datasets", "last_stages")
        chosen = [planned for hook in hooks for planned in self._plan.choose(hook, call, site)]
        if not chosen:
            return call
        with seeds.own_ops():
            return self._plan.make(chosen, call)  # type: ignore[no-any-return]

    def _wrap(self, method: str, original: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(original)
        def make(*args: Any, **kwargs: Any) -> Any:
            caller = sys._getframe(1)
            if stacks.is_framework(caller.f_code.co_filename):
                return original(*args, **kwargs)
            call = Call(method, original, args, kwargs).remembered()
            site = sites.site_at(caller, f"{method} {getattr(call.function, '__name__', '')}".strip())
            changed = self._visit(call, site)
            dataset = changed.hand_over()
            call.hand_over()
            return dataset

        return make

    def patch(self, module: Any) -> None:
        if release.version() < (1, 14):
            return  # Its datasets have no ops until they are read.
        for dataset_class in (module.DatasetV2, module.DatasetV1):
            for method in filter(vars(dataset_class).__contains__, _METHODS):
                wrapper = self._wrap(method, getattr(dataset_class, method))
                is_static = isinstance(vars(dataset_class)[method], staticmethod)
                setattr(dataset_class, method, staticmethod(wrapper) if is_static else wrapper)
        _describe_stages(module.DatasetV2)


def _describe_stages(dataset_class: Any) -> None:
    original = dataset_class.__init__

    @functools.wraps(original)
    def initialise(dataset: Any, variant_tensor: Any) -> None:
        original(dataset, variant_tensor)
        caller: Any = sys._getframe(1)
        if stacks.is_own(caller.f_code.co_filename):
            return  # The recorder is here too, and does this.
        with contextlib.suppress(Exception):  # Then no change is offered after it.
            stages.note_dataset(dataset, variant_tensor, caller, reads_arrays=False)

    dataset_class.__init__ = initialise


def install(plan: Plan) -> None:
    imports.after("tensorflow.python.data.ops.dataset_ops", _Hook(plan).patch)
