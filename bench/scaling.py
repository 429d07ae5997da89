"""Checks that ten times the input costs at most twelve times the time and memory, on awkward synthetic traces.

Time is the CPU time of all threads, so they cannot hide growth. The sizes run in turns, so a slow spell of the machine
falls on both. Use bench/run.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any, Callable, Dict, List, Tuple

ROOT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(ROOT / "tests"))
synthetic: Any = __import__("support.synthetic", fromlist=["op"])

SIZES, MOST_GROWTH, MOST_SECONDS = (10_000, 100_000), 12, 30
US = 1000
COMMANDS = [
    *"report,info,steps,calls,ops,ops --by name,ops --by scope --depth 1000000,usage,memory,leaks,path".split(","),
    *"whatif --threads 1,advise,kernels,transfers,diff IN,sql select*from(executions)join(nodes)using(name)".split(","),
    *(f"export -o OUT --to {form}" for form in ("chrome", "pprof", "sqlite", "tensorboard", "html")),
    *(
        f"tfprof {view} --graph_path=IN/graph.pb --run_meta_path=IN/step_0"
        for view in ("op", "scope", "graph", "advise")
    ),
]

Ops = List[Tuple[str, List[str]]]


def step(ops: Ops, start_ns: int = 0) -> bytes:
    """The ops run one after another, and each frees its output when the next has run."""
    times = range(start_ns, start_ns + len(ops) * 30 * US, 30 * US)
    records = [
        synthetic.op(name, "Add", at, 25 * US, inputs, [[4, 4]], [(at, 64), (at + 59 * US, -64)])
        for (name, inputs), at in zip(ops, times)
    ]
    return bytes(synthetic.trace(*records))


def files(ops: Ops, steps: int = 1) -> Dict[str, bytes]:
    graph = b"".join(synthetic.node(name, "Add", inputs) for name, inputs in ops)
    return {"graph.pb": graph, **{f"step_{i}": step(ops, i * len(ops) * 100 * US) for i in range(steps)}}


def chain(names: List[str]) -> Ops:
    return [(name, names[max(i - 1, 0) : i]) for i, name in enumerate(names)]


SHAPES: Dict[str, Callable[[int], Dict[str, bytes]]] = {
    "chain": lambda size: files(chain([f"layer{i}/add" for i in range(size)])),
    "fan-in": lambda size: files([*((f"in{i}", []) for i in range(size)), ("sum", [f"in{i}" for i in range(size)])]),
    "fan-out": lambda size: files([("in", []), *((f"out{i}", ["in"]) for i in range(size))]),
    "deep": lambda size: files(chain(["s/" * (size // 10) + f"add{i}" for i in range(100)])),
    "steps": lambda size: files(chain([f"add{i}" for i in range(20)]), size // 20),
}


def cost(program: Path, command: str, folder: Path) -> Tuple[float, float]:
    """CPU seconds and peak megabytes. GNU time measures it, as a child of Python would start with Python's memory."""
    with tempfile.TemporaryDirectory() as scratch:
        words = [word.replace("IN", str(folder)).replace("OUT", f"{scratch}/out") for word in command.split()]
        words += [] if words[0] == "tfprof" else [str(folder)]
        timed = ["time", "-f", "%M", "-o", f"{scratch}/peak", "timeout", str(MOST_SECONDS), str(program), *words]
        process = subprocess.Popen(timed, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
        peak_mb = int(Path(scratch, "peak").read_text().split()[-1]) / 1000
    return used.ru_utime + used.ru_stime if status == 0 else float("inf"), peak_mb


def check(program: Path, shapes: List[str], runs: int) -> None:
    print(f"\nSynthetic traces of {SIZES[0]:,} and {SIZES[1]:,} ops; each shape's worst command, and all that miss")
    print(f"shape    {'command':24}  small s  large s  time x  memory x  target")
    for shape in shapes:
        with tempfile.TemporaryDirectory() as scratch:
            folders = [synthetic.write(Path(scratch, str(size)), SHAPES[shape](size)) for size in SIZES]
            rows = []
            for command in COMMANDS:
                in_turns = [[cost(program, command, folder) for folder in folders] for _ in range(runs)]
                small, large = (statistics.median_low(costs) for costs in zip(*in_turns))
                growth = [
                    min(after / before, 999) if after < float("inf") else 999 for before, after in zip(small, large)
                ]
                rows.append(
                    (max(growth), command.split(" --graph")[0].replace(" -o OUT", ""), small[0], large[0], growth)
                )
        for rank, (worst, name, before, after, growth) in enumerate(sorted(rows, reverse=True)):
            if rank == 0 or worst > MOST_GROWTH:
                figures = f"{before:7.3f}  {after:7.3f}  {growth[0]:6.1f}  {growth[1]:8.1f}"
                print(f"{shape:7}  {name:24.24}  {figures}  {'met' if worst <= MOST_GROWTH else 'MISSED'}", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("program", type=Path)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("shapes", nargs="*", default=list(SHAPES))
    options = parser.parse_intermixed_args()
    check(options.program, options.shapes, options.runs)
