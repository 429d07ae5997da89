"""The recorder's part in C, from src/record/injected. Times are seconds on the clock of time.perf_counter."""

from typing import Any, Callable, List, Optional, Tuple

def prepare(minor_version: int, describe: Callable[[str, int, bool], Optional[str]]) -> None:
    """Call it before any other. `describe` is that of storage/source.py."""

# The run of this process: its contexts, and the samples of its stacks.

def start_run(recording: bytes, path_rules: List[Tuple[bytes, bytes]], is_from_start: bool) -> bool:
    """False if a run is being recorded already. The calling thread counts as the main one."""

def leave_python() -> None:
    """Python is about to shut down. The run then ends with the process."""

def end_run() -> None: ...
def run_folder(recording: bytes, name: Optional[str]) -> Optional[str]:
    """The folder of the run, moved to `name` if that is given. None unless it is in this recording."""

def add_line_origin(generated_path: bytes, generated_line: int, path: bytes, function: str, line: int) -> bool:
    """Has samples at a generated line count as at the line that it was made from. False if memory ran out."""

def look_closely() -> None:
    """Samples as often as at the start."""

def sampler_seconds() -> float: ...
def fork_generation() -> int: ...
def new_entry_point(name: str, phase: Optional[str], kind: str) -> int: ...
def enter(entry_point: int) -> int:
    """Returns what `leave` needs."""

def enter_call(entry_point: int, index: int, flags: int) -> int:
    """The same for a call, which the status then has as in progress."""

def leave(outer: int) -> None: ...
def set_error_reader(reader: Optional[Callable[[Any, Tuple[Any, ...], Any], None]]) -> None:
    """It gets each error of a call, with the call's arguments by position and by name. It may raise no `Exception`."""

def add_memory_error(description: bytes) -> None:
    """Saves it at once, with the room that is left. An empty one says that Python ends with some other error."""

# The status of this process.

def prepare_status(describe: Callable[[int, bool], Tuple[bytes, bytes]], request_trace: Callable[[], None]) -> None:
    """Both are those of sampling/status.py."""

def follow_kind(
    kind: CallCounter, identity: bytes, name: bytes, role: bytes, is_auxiliary: bool, loop: Tuple[bytes, int, int]
) -> None:
    """`loop` is the file and the first and last line of the loop that its calls are made in."""

def follow_log(log: Optional[CallLog]) -> None:
    """Has the sampler add the calls that wait in `log` to the journal in the run's folder."""

# An attachment, for the thread that attach/joining.py runs on.

def join_run(path_rules: List[Tuple[bytes, bytes]], in_child: Callable[[], None]) -> bool:
    """Starts the run. False if the attachment is over already. `in_child` is called in the child of a fork."""

def attachment_lasts(seconds: float) -> bool:
    """Waits for that long, or until the attachment is over."""

def withdraw() -> None:
    """Ends the run, and takes out the stand-ins for allocators."""

def add_run_note(text: str) -> None: ...
def add_run_versions(text: str) -> None: ...

# Hooks stand in for functions, and add no frame.

def entry_hook(original: Callable[..., Any], entry_point: int) -> Any: ...
def fork_hook(original: Callable[..., Any]) -> Any: ...
def loader_hook(original: Callable[..., Any]) -> Any:
    """Follows what the libraries that `original` loads go on to allocate."""

def py_func_hook(original: Callable[..., Any]) -> Any:
    """Counts its returns, as a sign of progress."""

def function_hook(original: Callable[..., Any]) -> Any:
    """Notes when the call of a tf.function began, for `take_call`."""

def call_hook(
    original: Callable[..., Any],
    observe: Callable[..., Any],
    after: Callable[[Optional[BaseException]], None],
    applies: Optional[Callable[[], bool]],
    owner: Any,
    fetches_at: int,
    options_at: int,
) -> Any:
    """Times a call itself if the `_stepscope_quiet` of `owner`, or else of the first argument, has a plan for it.

    A plan is a tuple that begins with a CallCounter, a CallLog, and a graph or None. Other calls go to `observe`.
    `after` runs when a timed call has failed, or a batch is due. With `applies`, a call goes straight to `original` if
    that says no, or if it is inside another call. The two numbers are positions of arguments, or -1.
    """

def take_call() -> Tuple[int, float, Any]:
    """For `observe`: the key of a plan for this call, when it began, and the tf.function that it came through."""

def is_in_call() -> bool: ...

class CallCounter:
    number: int
    entry_point: int
    quiet_calls: int
    disturbances_at_last_start: int
    last_untraced_seconds: float
    last_was_fresh: bool
    def take_index(self) -> int: ...

class CallLog:
    disturbances: int
    own_seconds: float
    level: int
    write_after: float
    batch_calls: int
    has_thinned: bool
    fork_generation: int
    count: int
    def begin(self, kind: CallCounter, began: float) -> Tuple[int, int]:
        """The call's flags so far, and its period in ns."""

    def add(
        self, kind: CallCounter, flags: int, index: int, began: float, seconds: float, period_ns: int, nodes: int
    ) -> None: ...
    def add_last(self, kind: CallCounter) -> None:
        """The kind's last call, if thinning left it out."""

    def take(self) -> Tuple[bytes, int]:
        """The journal's records of the calls that were added, and their count with those that the sampler wrote."""
