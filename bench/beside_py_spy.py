"""Compares the largest lines of `phases` with py-spy's. Both watch the same run, so both should find the same times.

usage: beside_py_spy.py STEPSCOPE PY_SPY TF1_PYTHON TF2_PYTHON
"""

import collections
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Counter, Dict

ROOT = Path(__file__).resolve().parents[1]
PROGRAMS = {
    "tests/programs/whole_run.py": 1,
    "tests/programs/tf2_whole_run.py": 2,
    "examples/gallery/python_gap.py": 1,
    "examples/gallery/graph_growth.py": 1,
    "examples/gallery/healthy/healthy_keras.py": 1,
}
LINES_COMPARED, MOST_DIFFERENCE = 5, 0.05


def as_shares(amounts: Counter[str]) -> Dict[str, float]:
    return {line: amount / sum(amounts.values()) for line, amount in amounts.most_common()}


def our_shares(stepscope: str, recording: Path) -> Dict[str, float]:
    """Of the time that has a line, since py-spy does not see Python start or end."""
    nanoseconds: Counter[str] = collections.Counter()
    for row in json.loads(subprocess.check_output([stepscope, "phases", "--json", recording]))["lines"]:
        if row["line"]:
            nanoseconds[row["line"]] += row["total_ns"]
    return as_shares(nanoseconds)


def their_shares(stacks: Path, program: Path) -> Dict[str, float]:
    """Each sample of the main thread goes to its innermost line in the program's folder."""
    samples: Counter[str] = collections.Counter()
    for row in stacks.read_text().splitlines():
        stack, count = row.rsplit(" ", 1)
        places = [(program.parent / file, line) for file, line in re.findall(r"\(([^();]+):(\d+)\)", stack)]
        if places and places[0][0] == program:
            file, line = [(file, line) for file, line in places if file.parent == program.parent and file.exists()][-1]
            samples[f"{file.name}:{line}"] += int(count)
    return as_shares(samples)


def compare(stepscope: str, py_spy: str, python: str, program: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        recording, stacks = Path(scratch, "recording"), Path(scratch, "stacks")
        spy = [py_spy, "record", "--idle", "--nonblocking", "--full-filenames", "--format", "raw", "-o", str(stacks)]
        arguments = [scratch] if "whole_run" in program.name else []
        command = [stepscope, "record", "-o", str(recording), "--", *spy, "--", python, "-B", program.name, *arguments]
        subprocess.run(command, cwd=program.parent, capture_output=True)  # py-spy can fail once its child has ended.
        ours, theirs = our_shares(stepscope, recording), their_shares(stacks, program)
    for line in list(ours)[:LINES_COMPARED]:
        difference = ours[line] - theirs.get(line, 0)
        verdict = "met" if abs(difference) <= MOST_DIFFERENCE else "MISSED"
        print(
            f"{line:24}  {ours[line]:6.1%}  {theirs.get(line, 0):6.1%}  {difference * 100:+6.1f}  {verdict}", flush=True
        )


def main() -> None:
    stepscope, py_spy, *pythons = sys.argv[1:]
    print("line                        ours  py-spy  points  target")
    for name, version in PROGRAMS.items():
        compare(stepscope, py_spy, pythons[version - 1], ROOT / name)


if __name__ == "__main__":
    main()
