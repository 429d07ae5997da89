"""Times the analysis of jobs of up to 1,000 workers. The workers are SYNTHETIC: copies of one real recorded process.

usage: python3 bench/workers.py [--stepscope PROGRAM] [--workers N]

Fails if time grows faster than the number of workers, or memory by more than a small summary for each.
"""

import argparse
import os
import shutil
import struct
import subprocess
import sys
import tempfile
import time
import zlib
from pathlib import Path
from typing import Dict, List, NamedTuple

ROOT = Path(__file__).parents[1]
ORIGINAL = ROOT / "examples" / "recording"
VIEWS = ["workers", "ops", "report"]
HEADER_BYTES = 24
MOST_SLOWDOWN = 1.5  # Of the time for one worker, from the smallest job to the largest.
MOST_BYTES_PER_WORKER = 16_000


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_bytes: int
    output: bytes


def blob(number: int, contents: bytes) -> bytes:
    """A protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(contents)]) + contents


def as_member(journal: bytes) -> bytes:
    """Adds the fact `job` to the first record, as a rank's recorder does."""
    (size,) = struct.unpack_from("<I", journal, HEADER_BYTES + 1)
    start = HEADER_BYTES + 5
    contents = journal[start : start + size] + blob(3, blob(1, b"job") + blob(2, b"synthetic copies"))
    record = struct.pack("<BI", 1, len(contents)) + contents
    return journal[:HEADER_BYTES] + record + struct.pack("<I", zlib.crc32(record)) + journal[start + size + 4 :]


def grow(job: Path, workers: int) -> None:
    [process] = [path for path in ORIGINAL.iterdir() if path.is_dir()]
    journal = as_member((process / "calls.stepscope").read_bytes())
    shutil.copy(ORIGINAL / "recording.stepscope", job)
    for rank in range(len(list(job.glob("rank-*"))), workers):
        shutil.copytree(process, job / f"rank-{rank}")
        (job / f"rank-{rank}" / "calls.stepscope").write_bytes(journal)


def run_once(command: List[str]) -> Cost:
    """GNU time starts the command, since a child of this process would count Python's memory as its own."""
    with tempfile.NamedTemporaryFile("r") as usage:
        began = time.perf_counter()
        output = subprocess.check_output(["/usr/bin/time", "-f", "%U %S %M", "-o", usage.name, *command])
        seconds = time.perf_counter() - began
        user, system, peak_kib = usage.read().split()
    return Cost(seconds, float(user) + float(system), int(peak_kib) * 1024, output)


def measure(command: List[str]) -> Cost:
    return min(run_once(command) for _ in range(2))


def compare_parallel(program: Path, job: Path, alone: Dict[str, Cost]) -> List[str]:
    """MPI listens on every interface, so it gets a network that has only loopback."""
    ways = {"2 threads": [str(program)]}
    if program.with_name("stepscope-mpi").exists():
        unshare = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        isolate = [*unshare, "sh", "-c", 'ip link set lo up && exec "$@"', "sh"]
        ways["2 MPI ranks"] = [*isolate, "mpirun", "-n", "2", str(program.with_name("stepscope-mpi"))]
    else:
        print("stepscope-mpi is not built, and was not measured.")
    faults = []
    for way, command in ways.items():
        for view in VIEWS:
            cost = measure([*command, view, "--json", "--jobs", "2" if len(command) == 1 else "1", str(job)])
            print(f"{view} with {way}: {cost.seconds:.2f} s")
            if cost.output != alone[view].output:
                faults.append(f"{view} with {way} gives another answer")
    return faults


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--stepscope", type=Path, default=ROOT / "build" / "stepscope")
    parser.add_argument("--workers", type=int, default=1000)
    options = parser.parse_args()
    sizes = [options.workers // 4, options.workers // 2, options.workers]
    costs: Dict[int, Dict[str, Cost]] = {}
    print("Synthetic copies of examples/recording, on one thread; the best of two runs.\n")
    print("| Workers | Size | " + " | ".join(f"`{view}`" for view in VIEWS) + " |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        job = Path(scratch)
        for size in sizes:
            grow(job, size)
            costs[size] = {
                view: measure([str(options.stepscope), view, "--json", "--jobs", "1", scratch]) for view in VIEWS
            }
            megabytes = sum(path.stat().st_size for path in job.rglob("*") if path.is_file()) / 1e6
            cells = [f"{cost.seconds:.2f} s, {cost.peak_bytes / 1e6:.1f} MB" for cost in costs[size].values()]
            print(f"| {size:,} | {megabytes:.0f} MB | " + " | ".join(cells) + " |", flush=True)
        print()
        faults = compare_parallel(options.stepscope, job, costs[sizes[-1]])
    for view in VIEWS:
        small, large = costs[sizes[0]][view], costs[sizes[-1]][view]
        slowdown = (large.cpu_seconds / sizes[-1]) / (max(small.cpu_seconds, 0.01) / sizes[0])
        growth = (large.peak_bytes - small.peak_bytes) / (sizes[-1] - sizes[0])
        print(f"{view}: CPU time per worker changes {slowdown:.2f} times; memory grows {growth / 1e3:.1f} kB a worker")
        if slowdown > MOST_SLOWDOWN or growth > MOST_BYTES_PER_WORKER:
            faults.append(f"{view} does not scale")
    sys.exit("\n".join(faults) or None)


if __name__ == "__main__":
    main()
