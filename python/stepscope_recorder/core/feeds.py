"""Looks at what a few calls are fed and what they return. Only sizes and sameness are saved; digests stay in memory."""

import collections
import sys
from typing import Any, Dict, Iterable, Iterator, List, NamedTuple, Optional, Set, Tuple

from ..storage import journal, store, wire
from . import padding

AS_IT_IS, FROM_LIST, FROM_OTHER_DTYPE = range(3)  # How TensorFlow has to convert a value.

_USUAL_LOOKS = 4  # For a kind. After these, it is only looked at while something has never changed.
_MOST_LOOKS_AT_ONE_TENSOR = 16  # It may be large, and costs the program nothing to pass again.
_FEWEST_COPIES, _MOST_NAMES = 8, 32
_KINDS_COMPARED = 8  # More than the calls of most iterations.
_ELEMENTS_SAMPLED, _ITEMS_SAMPLED, _DEEPEST_LIST = 1021, 8, 5  # The first is prime, so it visits all columns.
_NUMBER_BYTES = 4
_LARGEST_READ = 512 << 20  # Bytes. TensorFlow takes an array without a copy, and may touch only a few of its rows.


class Value(NamedTuple):
    shape: Tuple[int, ...]
    size: int  # In bytes.
    digest: Any  # Equal for equal values. For one that cannot be read safely, equal to nothing else.
    padded: Optional[padding.Padding] = None
    is_one_row: bool = False  # Its rows are copies of each other.


class Feed(NamedTuple):
    name: str  # Empty for the argument of a function.
    value: Value
    conversion: int = AS_IT_IS
    tensor_id: Optional[int] = None  # To pass one tensor again costs nothing.
    argument: str = ""  # The name of a function's argument in its traces.


def _describe_array(array: Any) -> Value:
    """The sum notices a change anywhere at the speed of memory, and the sample notices a new order."""
    numpy = sys.modules["numpy"]
    if array.dtype.kind not in "biufc" or not 0 < array.nbytes <= _LARGEST_READ:
        return Value(array.shape, array.nbytes, object())
    sample = array.flat[:: array.size // _ELEMENTS_SAMPLED + 1].tobytes()
    words = array.nbytes // 8 if array.flags.c_contiguous else 0
    total = int(numpy.frombuffer(array.data, numpy.uint64, words).sum()) if words else 0
    return Value(array.shape, array.nbytes, (array.shape, hash(sample), total))


def _describe_list(items: Any, depth: int) -> Value:
    if type(items[0]) in (bool, int, float):
        numbers = tuple(item for item in items[:_ELEMENTS_SAMPLED] if type(item) in (bool, int, float))
        return Value((len(items),), len(items) * _NUMBER_BYTES, (len(items), hash(numbers)))
    some = [describe(item, depth + 1) for item in items[:: len(items) // _ITEMS_SAMPLED + 1]]
    size = sum(one.size for one in some) * len(items) // len(some)
    return Value((len(items), *some[0].shape), size, (len(items), *(one.digest for one in some)))


def describe(value: Any, depth: int = 0) -> Value:
    """It runs none of the program's code, so it reads only the types that it knows."""
    numpy, kind = sys.modules["numpy"], type(value)
    if issubclass(kind, numpy.ndarray):
        return _describe_array(numpy.ndarray.view(value, numpy.ndarray))
    if issubclass(kind, numpy.generic):
        return _describe_array(numpy.asarray(value))
    if kind in (bool, int, float):
        return Value((), _NUMBER_BYTES, value)
    if kind in (str, bytes):
        return Value((), len(value), hash(value))
    items = tuple(tuple.__iter__(value)) if issubclass(kind, tuple) else value if kind is list else ()
    if not items or depth >= _DEEPEST_LIST:
        return Value((), _NUMBER_BYTES, object())  # With no size, the call would seem to have no feeds.
    whole = _describe_list(items, depth)
    # The fields of a named tuple, such as a sparse value or an LSTM's state, are no rows.
    return whole if kind in (list, tuple) else whole._replace(shape=whole.shape[1:])


def _is_one_row(array: Any) -> bool:
    """An array of one number, such as a state of zeros or a mask, does not count."""
    if array.ndim < 2 or len(array) < _FEWEST_COPIES or array.dtype.kind not in "iuf":
        return False
    if not 0 < array.nbytes <= _LARGEST_READ:
        return False
    first = array[0]
    return bool((array[-1] == first).all() and (first != first.flat[0]).any() and (array == first).all())


def describe_input(value: Any, with_padding: bool) -> Value:
    """Also says whether its rows are copies."""
    numpy, found = sys.modules["numpy"], describe(value)
    may_be_padded = with_padding and padding.may_fit(found.shape)
    if issubclass(type(value), numpy.ndarray):
        array = numpy.ndarray.view(value, numpy.ndarray)
        return found._replace(padded=padding.of_array(array) if may_be_padded else None, is_one_row=_is_one_row(array))
    return found._replace(padded=padding.of_rows(value)) if may_be_padded and type(value) in (list, tuple) else found


def _conversion(key: Any, value: Any) -> int:
    if type(value) is list:
        return FROM_LIST
    wanted = getattr(getattr(key, "dtype", None), "name", None)
    if wanted is None or type(value) is not sys.modules["numpy"].ndarray or value.dtype.kind not in "biuf":
        return AS_IT_IS
    return AS_IT_IS if value.dtype.name == wanted.partition("_")[0] else FROM_OTHER_DTYPE


def of_session(pairs: Iterable[Tuple[Any, Any]], with_padding: bool) -> List[Feed]:
    """Each pair is a tensor or its name, and a value."""
    found = []
    for key, value in pairs:
        name = key if type(key) is str else getattr(getattr(key, "op", None), "name", "")
        found.append(Feed(name.partition(":")[0], describe_input(value, with_padding), _conversion(key, value)))
    return found


def _leaves(result: Any) -> Iterator[Any]:
    if type(result) is dict or isinstance(result, (list, tuple)):
        for item in result.values() if type(result) is dict else result:
            yield from _leaves(item)
    elif result is not None:
        yield result


def _key(position: int, feed: Feed) -> Any:
    return feed.name or position


def _name_of_largest(feeds: List[Feed]) -> str:
    return max(feeds, key=lambda feed: feed.value.size).name if feeds else ""


def _listed(names: Iterable[str]) -> str:
    return " ".join(sorted(names)[:_MOST_NAMES])


def _batch_shape(feeds: List[Feed]) -> Tuple[int, ...]:
    """Of the feed that most likely has a row for each sample."""
    shapes = [feed.value.shape for feed in feeds]
    return max(shapes, key=lambda shape: (min(len(shape), 2), shape[:1]), default=())


class _History:
    """What the looks at one kind have found."""

    def __init__(self, number: int) -> None:
        self.number = self.group = number
        self.looks = self.shared_looks = 0
        self.adds_feeds = False
        self.feeds: List[Feed] = []  # Of the latest look.
        self.constant: Dict[Any, Feed] = {}
        self.same: Dict[str, Value] = {}  # Unlike `constant`, with a tensor that is passed again.
        self.copied: Set[str] = set()
        self.result_digests: List[Any] = []
        self.is_unchanged = False
        self.paddings: List[Optional[padding.Padding]] = []  # Of the first looks that had any data.

    def note_feeds(self, feeds: List[Feed]) -> None:
        now = {_key(position, feed): feed for position, feed in enumerate(feeds)}
        before = self.constant
        self.constant = {key: feed for key, feed in now.items() if self.looks == 0 or _is_fed_again(before, key, feed)}
        self._note_repeats({feed.name or feed.argument: feed.value for feed in feeds if feed.name or feed.argument})
        self.looks += 1
        self.feeds = feeds

    def _note_repeats(self, values: Dict[str, Value]) -> None:
        if self.looks == 0:
            self.same, self.copied = values, set(values)
        kept = self.same.keys() & values.keys()
        self.same = {name: values[name] for name in kept if values[name].digest == self.same[name].digest}
        self.copied &= {name for name, value in values.items() if value.is_one_row}

    def _same_names(self) -> List[str]:
        """A call of which nothing changes is a benchmark, or is repeated as a whole."""
        return list(self.same) if len(self.same) < len(self.feeds) and self.looks > 1 else []

    def needs_look(self) -> bool:
        has_same_tensor = bool(self._same_names()) and self.looks < _MOST_LOOKS_AT_ONE_TENSOR
        return self.looks < _USUAL_LOOKS or bool(self.constant) or self.is_unchanged or has_same_tensor

    def note_padding(self, of_pipeline: Optional[padding.Padding]) -> None:
        found = padding.widest([of_pipeline, *(feed.value.padded for feed in self.feeds)])
        has_data = found or any(padding.may_fit(feed.value.shape) for feed in self.feeds)
        if has_data and self.looks <= _USUAL_LOOKS:
            self.paddings.append(found)

    def _fixed_padding(self) -> padding.Padding:
        """Zeros unless all looks found one width. Batches that are padded each by itself have had the fix."""
        found = list(filter(None, self.paddings))
        if len(found) < len(self.paddings) or len({one.width for one in found}) != 1:
            return padding.Padding(0, 0, 0)
        return max(found)._replace(mean=sum(one.mean for one in found) // len(found))

    def note_results(self, results: List[Value]) -> None:
        digests = [result.digest for result in results]
        is_same = self.looks == 1 or (self.is_unchanged and digests == self.result_digests)
        self.is_unchanged = is_same and bool(results) and len(self.constant) == len(self.feeds)
        self.result_digests = digests if self.is_unchanged else []

    def shares_with(self, other: "_History") -> bool:
        """The other call had this one's largest value, and no other array under one of this one's names."""
        theirs = {feed.name: feed.value.digest for feed in other.feeds if feed.name}
        largest = max(self.feeds, key=lambda feed: feed.value.size).value.digest
        return any(feed.value.digest == largest for feed in other.feeds) and all(
            theirs.get(feed.name, feed.value.digest) == feed.value.digest for feed in self.feeds if feed.value.shape
        )

    def join(self, other: Optional["_History"]) -> None:
        """One match can be chance, such as a state that starts as zeros."""
        if other is not None:
            theirs = {feed.value.digest for feed in other.feeds}
            self.shared_looks += 1
            self.adds_feeds |= any(feed.value.shape and feed.value.digest not in theirs for feed in self.feeds)
        if 2 * self.shared_looks < min(self.looks, _USUAL_LOOKS):
            self.group = self.number
        elif other is not None:
            self.group = other.group

    def record(self, results: List[Value]) -> bytes:
        constant = list(self.constant.values()) if self.looks > 1 else []
        varying = [feed for position, feed in enumerate(self.feeds) if _key(position, feed) not in self.constant]
        converted = [feed for feed in self.feeds if feed.conversion]
        shape = _batch_shape(varying or self.feeds)
        numbers = (
            self.looks,
            sum(feed.value.size for feed in self.feeds),
            len(shape),
            shape[0] if shape else 1,
            sum(feed.value.size for feed in constant),
            sum(feed.value.size for feed in converted),
            max(converted, key=lambda feed: feed.value.size).conversion if converted else AS_IT_IS,
            self.group,
            self.adds_feeds,
            len(results),
            sum(result.size for result in results),
            self.is_unchanged and self.looks > 1,
            *self._fixed_padding(),
        )
        head = wire.number(1, self.number) + wire.text(2, _name_of_largest(constant))
        head += wire.text(3, _name_of_largest(converted))
        body = b"".join(wire.number(*pair) for pair in enumerate(numbers, 4))
        repeats = wire.text(19, _listed(self._same_names())) + wire.text(20, _listed(self.copied))
        return journal.record(journal.FEEDS, head + body + repeats)


def _is_fed_again(before: Dict[Any, Feed], key: Any, feed: Feed) -> bool:
    if key not in before or before[key].value.digest != feed.value.digest:
        return False
    return feed.tensor_id is None or feed.tensor_id != before[key].tensor_id


class Feeds:
    """Kinds are named by their numbers."""

    def __init__(self, files: store.Store) -> None:
        self._store = files
        self._histories: Dict[int, _History] = {}
        self._recent: collections.OrderedDict[int, _History] = collections.OrderedDict()

    def is_wanted(self, kind: int) -> bool:
        history = self._histories.get(kind)
        return history is None or history.needs_look()

    def wants_padding(self, kind: int) -> bool:
        """Only that of the first looks is kept."""
        history = self._histories.get(kind)
        return history is None or history.looks < _USUAL_LOOKS

    def add(self, kind: int, feeds: List[Feed], result: Any, of_pipeline: Optional[padding.Padding]) -> None:
        """A call has ended well. `result` is None if it was not looked at. `of_pipeline` is of what it read."""
        results = [describe(leaf) for leaf in _leaves(result)]
        with self._store.lock:
            history = self._histories.setdefault(kind, _History(kind))
            history.note_feeds(feeds)
            history.note_padding(of_pipeline)
            history.note_results(results)
            self._recent.pop(kind, None)
            others = reversed(self._recent.values()) if feeds else iter(())
            history.join(next(filter(history.shares_with, others), None))
            self._recent[kind] = history
            if len(self._recent) > _KINDS_COMPARED:
                self._recent.popitem(last=False)
            self._store.add_feeds(history.record(results))
