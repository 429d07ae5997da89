"""Measures a run for `tune`: when its steps end, and what the first of them give."""

import json
import os
from typing import Any, Dict

from ..plan import Plan
from . import elsewhere, steps


def install(plan: Plan, folder: str) -> None:
    def report(record: Dict[str, Any]) -> None:
        """One line in one write, since the trial can be killed at any time. Opened anew, as a program may close all."""
        with open(os.path.join(folder, "report"), "ab", buffering=0) as file:
            file.write(json.dumps(record).encode() + b"\n")

    plan.report = report
    steps.install(plan, os.path.join(folder, "steps"))
    elsewhere.install(plan)
