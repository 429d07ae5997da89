"""Holds `tune` and `apply` against a stopwatch, on the gallery's slow programs and its healthy ones. Use bench/run."""

import json
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Any, List, Sequence

import advice

RULES = ("few-threads", "many-threads", "input-prefetch", "input-serial", "input-cache", "input-python", "small-calls")
# The twins of these change the generator, the queue or the size of batches, which no change from outside does.
NEED_AN_EDIT = "(estimator/)?(input_python|small_calls)|.*__(queue|fit|rows)|standalone_keras/input_cache"
BUDGET_SECONDS = 60
LEAST_SHARE = 0.8


def median_times(commands: Sequence[Sequence[Any]], runs: int) -> List[float]:
    """They take turns, so that a drift falls on all."""
    times: List[List[float]] = [[] for _ in commands]
    for _ in range(runs):
        for command, own in zip(commands, times):
            began = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            own.append(time.perf_counter() - began)
    return [statistics.median(own) for own in times]


def check_program(tools: advice.Tools, program: Path, runs: int) -> None:
    plain = [tools.python_for(program), program]
    with tempfile.TemporaryDirectory() as folder:
        command = [tools.stepscope, "tune", "--json", "--budget", str(BUDGET_SECONDS), "-o", folder, "--", *plain]
        found = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)  # type: ignore[arg-type]
        kept = [row for row in found["trials"] if row["kept"]]
        line = f"{advice.name_of(program):40}  {found['summary']['speedup']:7.2f}"
        if kept:  # Otherwise `apply` runs the program as it is.
            twin = [] if advice.is_healthy(program) else [[*plain, "--fixed"]]
            before, after, *fixed = median_times([plain, [tools.stepscope, "apply", folder, "--", *plain], *twin], runs)
            line += f"  {before / after:9.2f}  {before:7.2f}  {after:7.2f}"
            line += "".join(f"  {one:6.2f}  {(before - after) / (before - one):5.0%}" for one in fixed)
    print(
        line,
        " ",
        ", ".join(f"{row['change']} ({row['setting']}; {row['results']})" for row in kept) or "nothing",
        flush=True,
    )


def check_tuning(tools: advice.Tools, runs: int, pattern: str) -> None:
    print(f"\n{'program':40}  claimed  stopwatch  plain s  apply s  twin s  share  kept")
    for program in advice.programs_in(advice.GALLERY):
        name = advice.name_of(program)
        has_fix = advice.planted_rule(program) in RULES and not re.fullmatch(NEED_AN_EDIT, name)
        if re.fullmatch(pattern, name) and (has_fix or advice.is_healthy(program)):
            check_program(tools, program, runs)
    print(f"The share is of the time that the twin saves; the target is {LEAST_SHARE:.0%}.")
