"""The part of `tune` and `apply` that runs inside the program. It has no public interface.

`hooks` stand where a change can be made, `changes` say what each would be, and `trial` measures a run. As in the
recorder, nothing is imported before TensorFlow is that a module of the program's could be named as.
"""

import os

from . import imports

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

_FIXED_SEED = 1


def _load(plan_path: str, mode: str) -> None:
    from . import hooks, plan

    folder = os.path.dirname(plan_path)
    current = plan.Plan(plan_path, mode)
    hooks.install(current)
    if mode:
        from . import trial

        trial.install(current, folder)
    current.begin()


def start(plan_path: str, mode: str) -> None:
    """`mode` is empty for `apply`, and otherwise as in src/tune/trial.c."""
    imports.watch()
    imports.before("tensorflow", lambda: _load(plan_path, mode))
    if mode and mode != "survey":
        # So that the results of two trials can be compared. A program's own seeds come later, and win.
        imports.after("random", lambda module: module.seed(_FIXED_SEED))
        imports.after("numpy.random", _seed_numpy)


def _seed_numpy(module: "Any") -> None:
    module.seed(_FIXED_SEED)
    if hasattr(module, "default_rng"):
        make, seeds = module.default_rng, iter(range(_FIXED_SEED, 1 << 62))
        module.default_rng = lambda seed=None: make(next(seeds) if seed is None else seed)
