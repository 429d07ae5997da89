"""Prints stepscope's speed and memory beside TensorFlow's tools, and its recording overhead. Use bench/run."""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any, Callable, Dict, List, NamedTuple, Sequence, Union

import advice
import tuning
import viewer_load

ROOT = Path(__file__).resolve().parents[1]
STEPSCOPE = ROOT / "build" / "stepscope"
INCUMBENT = ROOT.parent / "shared" / "bench"
TRACES = ("wide", "loop", "many")
LEAST_SPEED_UP = {"ops": 70, "timeline": 40, "advise": 70}
LEAST_MEAN_SPEED_UP_OF_OPS = 100
SPARE_MEMORY_MB = 32
MOST_MS_FOR_A_SMALL_TRACE = 20
LEAST_JSON_MB_PER_SECOND, MOST_JSON_MB = 200, 400
XPLANE_STEPS = 400
PLANTED, MOST_PART_ERROR = [("python", "python", 20), ("spin", "python", 3), ("input", "input", 20)], 0.1
MOST_MICROSECONDS_PER_CALL = 3
# Each has its models, the seconds of a run, and the most that recording may add to it.
TINY_RUNS, ORDINARY_RUNS = (("tiny", "tiny-monitored", "tiny-keras"), 10, 0.03), (("mlp", "lstm", "keras"), 60, 0.01)
# It builds a model, as any program does. A bare import ends just short of a full garbage collection, which the
# recorder's few objects would seem to have caused.
ONE_CALL = (
    "import tensorflow as tf; tf.layers.dense(tf.ones([1, 1]), 1); tf.Session().run(tf.global_variables_initializer())"
)
MOST_SECONDS_TO_DRAW, MOST_MS_TO_REDRAW, MOST_HEAP_MB = 3, 50, 200
MOST_SECONDS_TO_DRAW_LOOP, MOST_MS_TO_REDRAW_LOOP = 1.5, 20
MOST_SERVER_GROWTH = 3

Command = Sequence[Union[str, Path]]


class Usage(NamedTuple):
    seconds: float
    peak_mb: float


def measure(command: Command) -> Usage:
    start = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, resources = os.wait4(process.pid, 0)
    if status != 0:
        sys.exit(f"failed: {command}")
    return Usage(time.perf_counter() - start, resources.ru_maxrss * 1024 / 1e6)


def output_of(command: Command) -> Any:
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, "PYTHONWARNINGS": "ignore"})
    if done.returncode != 0:
        sys.exit(done.stderr)
    return json.loads(done.stdout)


def large_trace(name: str, options: argparse.Namespace) -> Path:
    folder: Path = options.data / f"{name}-{options.scale:g}"
    if not (folder / "manifest.json").exists():
        print(f"Making the {name} trace in {folder}", file=sys.stderr)
        shutil.rmtree(folder, ignore_errors=True)
        output_of([options.python, INCUMBENT / "make_large.py", folder, name, "--scale", str(options.scale)])
    return folder


def inputs_of(folder: Path) -> List[Path]:
    return [folder / "graph.pb", *sorted(folder.glob("step_*.run_metadata.pb"))]


def time_ours(job: str, inputs: List[Path], runs: int) -> Usage:
    usages = []
    for _ in range(runs):
        with tempfile.TemporaryDirectory() as scratch:
            words = [job] if job != "timeline" else ["export", "--to", "chrome", "-o", scratch + "/timeline.json"]
            usages.append(measure([STEPSCOPE, *words, *inputs]))
    return Usage(statistics.median(usage.seconds for usage in usages), max(usage.peak_mb for usage in usages))


def verdict(met: bool) -> str:
    return "met" if met else "MISSED"


def compare_readers(options: argparse.Namespace) -> None:
    print("trace  job       input MB  theirs s  ours s  ratio  theirs MB  ours MB  targets")
    ratios_of_ops = []
    for name in TRACES:
        folder = large_trace(name, options)
        inputs = inputs_of(folder)
        input_mb = sum(path.stat().st_size for path in inputs) / 1e6
        for job, least in LEAST_SPEED_UP.items():
            if options.job not in (None, job):
                continue
            measure([STEPSCOPE, "info", *inputs])  # Both tools then find the files in the page cache.
            theirs = output_of([options.python, INCUMBENT / "incumbent.py", folder, job])
            ours = time_ours(job, inputs, options.runs)
            ratio = theirs["seconds"] / ours.seconds
            ratios_of_ops += [ratio] if job == "ops" else []
            met = ratio >= least and (job != "ops" or ours.peak_mb <= input_mb + SPARE_MEMORY_MB)
            print(
                f"{name:5}  {job:8}  {input_mb:8.0f}  {theirs['seconds']:8.1f}  {ours.seconds:6.2f}  {ratio:5.0f}  "
                f"{theirs['peak_rss_mb']:9.0f}  {ours.peak_mb:7.0f}  {verdict(met)}",
                flush=True,
            )
    if ratios_of_ops:
        mean = statistics.geometric_mean(ratios_of_ops)
        print(f"ops, as a geometric mean: {mean:.0f}  {verdict(mean >= LEAST_MEAN_SPEED_UP_OF_OPS)}")


def time_small_trace(options: argparse.Namespace) -> None:
    print("\nOn examples/recording  ms  target")
    for command in ("report", "ops", "usage", "memory", "leaks", "path", "advise", "timeline"):
        ms = time_ours(command, [ROOT / "examples/recording"], 3 * options.runs).seconds * 1e3
        print(f"{command:19}  {ms:4.1f}  {verdict(ms <= MOST_MS_FOR_A_SMALL_TRACE)}")


def large_timeline(options: argparse.Namespace) -> Path:
    path: Path = options.data / f"loop-{options.scale:g}.timeline.json"
    if not path.exists():
        unfinished = path.with_suffix(".part")
        output_of(
            [options.python, INCUMBENT / "incumbent.py", large_trace("loop", options), "timeline", "--keep", unfinished]
        )
        unfinished.rename(path)
    return path


def large_xplane(options: argparse.Namespace) -> Path:
    folder: Path = options.data / f"xplane-{options.scale:g}"
    if not any(folder.rglob("*.xplane.pb")):
        measure([options.tf2_python, ROOT / "bench/make_xplane.py", folder, str(round(XPLANE_STEPS * options.scale))])
    return next(folder.rglob("*.xplane.pb"))


def time_other_formats(options: argparse.Namespace) -> None:
    print("\nformat         input MB  ours s  MB/s  ours MB  targets")
    for name, path in (("timeline.json", large_timeline(options)), ("xplane.pb", large_xplane(options))):
        input_mb = path.stat().st_size / 1e6
        measure([STEPSCOPE, "info", path])
        ours = time_ours("ops", [path], options.runs)
        rate = input_mb / ours.seconds
        if name == "xplane.pb":
            met = ours.peak_mb <= input_mb + SPARE_MEMORY_MB
        else:
            met = rate >= LEAST_JSON_MB_PER_SECOND and ours.peak_mb < MOST_JSON_MB
        print(
            f"{name:13}  {input_mb:8.0f}  {ours.seconds:6.2f}  {rate:4.0f}  {ours.peak_mb:7.0f}  {verdict(met)}",
            flush=True,
        )


def compare_views(options: argparse.Namespace) -> None:
    print("\ntrace  ops s  usage s  memory s  target")
    for name in TRACES:
        inputs = inputs_of(large_trace(name, options))
        measure([STEPSCOPE, "info", *inputs])
        ops, usage, memory = (time_ours(job, inputs, options.runs).seconds for job in ("ops", "usage", "memory"))
        print(
            f"{name:5}  {ops:5.2f}  {usage:7.2f}  {memory:8.2f}  {verdict(max(usage, memory) <= 2 * ops)}", flush=True
        )


def check_parts(options: argparse.Namespace) -> None:
    print("\nplanted in  planted ms  found ms  period ms   error  target")
    for place, part, planted_ms in PLANTED:
        with tempfile.TemporaryDirectory() as folder:
            output_of(
                [STEPSCOPE, "record", "-o", folder, "--", options.python, ROOT / "tests/programs/slow.py", place, "200"]
            )
            usage = output_of([STEPSCOPE, "usage", "--json", folder])
        found_ms = next(row["per_step_ns"] for row in usage["breakdown"] if row["part"] == part) / 1e6
        period_ms = usage["summary"]["iteration_ns"] / 1e6
        error = abs(found_ms - planted_ms) / period_ms
        print(
            f"{place:10}  {planted_ms:10.1f}  {found_ms:8.1f}  {period_ms:9.1f}  {error:6.1%}  "
            f"{verdict(error <= MOST_PART_ERROR)}",
            flush=True,
        )


def time_viewer(options: argparse.Namespace) -> None:
    print("\ntrace  drawn s  redraw ms  p95 ms  heap MB  slowest other page  target")
    for name in TRACES:
        command: Command = [
            "node",
            ROOT / "viewer/bench/measure.mjs",
            STEPSCOPE,
            *inputs_of(large_trace(name, options)),
        ]
        runs = [output_of(command) for _ in range(min(options.runs, 3))]
        drawn, median, p95 = (
            statistics.median(run[key] for run in runs) for key in ("drawnSeconds", "medianMs", "p95Ms")
        )
        heap_mb = max(run["heapBytes"] for run in runs) / 1e6
        seconds, page = max((seconds, page) for page, seconds in runs[-1]["pageSeconds"].items())
        met = drawn <= MOST_SECONDS_TO_DRAW and p95 <= MOST_MS_TO_REDRAW and heap_mb < MOST_HEAP_MB
        met &= name != "loop" or (drawn <= MOST_SECONDS_TO_DRAW_LOOP and p95 <= MOST_MS_TO_REDRAW_LOOP)
        other = f"{page} {seconds:.1f} s"
        print(f"{name:5}  {drawn:7.2f}  {median:9.0f}  {p95:6.0f}  {heap_mb:7.0f}  {other:>18}  {verdict(met)}")
    inputs = inputs_of(large_trace("loop", options))
    alone, crowded = (viewer_load.peak_mb(STEPSCOPE, inputs, clients) for clients in (1, viewer_load.CLIENTS))
    print(
        f"\nthe server's peak on loop: {alone:.0f} MB with one client, and {crowded:.0f} MB with"
        f" {viewer_load.CLIENTS} that refresh  {verdict(crowded < MOST_SERVER_GROWTH * alone)}"
    )


def report_seconds(folder: str) -> float:
    return statistics.median(measure([STEPSCOPE, "report", folder]).seconds for _ in range(3))


def recorded(options: argparse.Namespace, *arguments: str) -> Any:
    """With what its report takes beyond that of one call."""
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryDirectory() as smallest:
        output_of([STEPSCOPE, "record", "-o", smallest, "--", options.python, "-c", ONE_CALL + "; print(0)"])
        run = output_of(
            [STEPSCOPE, "record", "-o", folder, "--", options.python, ROOT / "bench/overhead.py", *arguments]
        )
        return {**run, "report_seconds": max(report_seconds(folder) - report_seconds(smallest), 0)}


def fixed_seconds(options: argparse.Namespace) -> float:
    """What any recording costs: starting the recorder, its hooks, its first call, and the report at the end."""
    differences = []
    for _ in range(3 * options.runs):
        with tempfile.TemporaryDirectory() as folder:
            plain = [options.python, "-c", ONE_CALL]
            differences.append(
                measure([STEPSCOPE, "record", "-o", folder, "--", *plain]).seconds - measure(plain).seconds
            )
    return statistics.median(differences)


def measure_overhead(options: argparse.Namespace) -> None:
    fixed = fixed_seconds(options)
    print(f"\nstarting and ending: {fixed:.2f} s")
    print(
        "model           seconds  step ms  traces  tracing s  sampling s  calls s  report s   share  target  "
        "µs a call  target"
    )
    for models, seconds, most_share in (TINY_RUNS, ORDINARY_RUNS):
        for model in models:
            run = recorded(options, model, str(seconds))
            added = [run[part + "_seconds"] for part in ("tracing", "sampling", "calls", "report")]
            share, per_call = (fixed + sum(added)) / run["seconds"], added[2] / run["calls"] * 1e6
            print(
                f"{model:14}  {seconds:7}  {run['step_seconds'] * 1e3:7.2f}  {run['traces']:6}  {added[0]:9.2f}  "
                f"{added[1]:10.2f}  {added[2]:7.2f}  {added[3]:8.2f}  "
                f"{share:6.2%}  {verdict(share <= most_share):6}  {per_call:9.1f}  "
                f"{verdict(per_call <= MOST_MICROSECONDS_PER_CALL) if model in TINY_RUNS[0] else ''}",
                flush=True,
            )


def run_script(name: str, *words: Union[str, Path]) -> None:
    print(flush=True)
    subprocess.run([sys.executable, "-B", ROOT / "bench" / name, *words], check=True)


def measure_trace_cost(options: argparse.Namespace) -> None:
    for python in (options.python, options.tf2_python):
        run_script("trace_cost.py", STEPSCOPE, python)


def on_large_traces(name: str) -> Callable[[argparse.Namespace], None]:
    return lambda options: run_script(
        name, "--python", options.python, "--data", options.data, f"--scale={options.scale}"
    )


def advice_tools(options: argparse.Namespace) -> advice.Tools:
    return advice.Tools(STEPSCOPE, options.python, options.tf2_python, options.keras_python)


PARTS: Dict[str, Callable[[argparse.Namespace], None]] = {
    "readers": compare_readers,
    "small": time_small_trace,
    "formats": time_other_formats,
    "views": compare_views,
    "viewer": time_viewer,
    "tfprof": on_large_traces("tfprof.py"),
    "sql": on_large_traces("sql_queries.py"),
    "workers": lambda options: run_script("workers.py"),
    "scaling": lambda options: run_script("scaling.py", STEPSCOPE, "traces"),
    "recordings": lambda options: run_script("scaling.py", STEPSCOPE, "recordings"),
    "parts": check_parts,
    "py-spy": lambda options: run_script(
        "beside_py_spy.py", STEPSCOPE, options.py_spy, options.python, options.tf2_python
    ),
    "overhead": measure_overhead,
    "trace-cost": measure_trace_cost,
    "attach": lambda options: run_script("attachments.py", STEPSCOPE, options.python, options.tf2_python),
    "advice": lambda options: advice.check_gallery(advice_tools(options), options.recordings, options.programs),
    "batch-size": lambda options: advice.check_batch_sizes(advice_tools(options), options.programs),
    "tune": lambda options: tuning.check_tuning(advice_tools(options), options.runs, options.programs),
    "unseen": lambda options: advice.check_unseen(advice_tools(options)),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--python", required=True, help="a Python with TensorFlow 1.14")
    parser.add_argument("--data", required=True, type=Path, help="where to keep the large traces")
    parser.add_argument("--scale", type=float, default=1.0, help="the size of the traces; targets are for 1")
    parser.add_argument("--runs", type=int, help="how often to run stepscope (7), or to record a side in advice (1)")
    parser.add_argument(
        "--programs", default=".*", help="in advice, batch-size and tune, only those whose name matches"
    )
    parser.add_argument("--tf2-python", required=True, help="a Python with TensorFlow 2")
    parser.add_argument("--keras-python", required=True, help="a Python with TensorFlow 1.14 and standalone Keras")
    parser.add_argument("--py-spy", required=True, help="the sampling profiler to compare `phases` with")
    parser.add_argument("--only", choices=list(PARTS))
    parser.add_argument("--job", choices=list(LEAST_SPEED_UP), help="only this job of the readers")
    options = parser.parse_args()
    options.recordings, options.runs = options.runs or 1, options.runs or 7
    if options.only in (None, "readers", "formats", "views", "viewer", "tfprof", "sql") and not INCUMBENT.is_dir():
        sys.exit(f"The comparison needs make_large.py and incumbent.py in {INCUMBENT}.")
    for name, part in PARTS.items():
        if options.only in (None, name):
            part(options)


if __name__ == "__main__":
    main()
