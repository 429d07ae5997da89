"""What a change is. Each is a file in `changes`, and a row in its `__init__.py`."""

from typing import Any, Callable, Iterable, NamedTuple, Optional, Tuple

INPUT_RULES = ("input-prefetch", "input-serial", "input-python", "input-stage", "input-cache", "input-vectorize")


class UnfitError(Exception):
    """Says why a change cannot be made at a place."""


class Offer(NamedTuple):
    """One way to make a change at one place. src/tune/offers.h reads these."""

    setting: Any  # For `apply`, as JSON can hold it.
    title: str  # The setting, in words.
    edit: str  # How to make it permanent.
    depends_on: str = ""  # If this is different in a later run, what the trials found no longer holds.
    reorders_draws: bool = False  # Elements may get other random numbers, from the same distribution.
    needs_finding: bool = False  # Only the change's first rule, at this line, shows that it is safe.
    needs_comparison: bool = False  # Only equal results do.
    extra_bytes: int = 0


class Change(NamedTuple):
    name: str
    hook: str  # The module of `hooks` that gives these two functions their subject.
    rules: Tuple[str, ...]  # The findings that make it worth a trial. The first fits best.
    offers: Callable[[Any], Iterable[Offer]]  # Raises UnfitError.
    apply: Optional[Callable[[Any, Any], Any]] = None  # Takes the subject and a setting, and returns the new subject.
    prepare: Optional[Callable[[Any], None]] = None  # In place of that: takes the setting, before TensorFlow loads.
    rounds: bool = False  # It can change the rounding of results.
    is_general: bool = False  # Worth a trial with no finding, if there is time.
    alternates: bool = False  # It can be switched from one call to the next.
    instead_of: str = ""  # A change that it is never made together with, at one place.
