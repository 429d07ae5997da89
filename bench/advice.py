"""Holds advise, whatif and diff against live runs of the gallery. Use bench/run."""

import json
import random
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Union

ROOT = Path(__file__).resolve().parents[1]
RUNS = 5
SPLITS = 10
# The change that each twin makes, as whatif takes it.
CHANGES = {
    "few_threads": ["--threads", "2"],
    "control_deps": ["--drop-control-deps", ".*"],
    "input_prefetch": ["--prefetch"],
}
# These twins make one type of op faster. The factor is measured, since the code does not give it.
FASTER_TYPES = {"hot_op": "TopKV2"}


class Tools(NamedTuple):
    stepscope: Path
    python: str

    def record(self, program: Path, folder: Path, *arguments: str) -> None:
        command: List[Union[str, Path]] = [self.stepscope, "record", "-o", folder, "--", self.python, program]
        subprocess.run([*command, *arguments], check=True, capture_output=True)

    def view(self, *words: Union[str, Path]) -> Any:
        return json.loads(subprocess.run([self.stepscope, *words, "--json"], check=True, capture_output=True).stdout)


def programs_in(folder: Path) -> List[Path]:
    return [path for path in sorted(folder.glob("*.py")) if path.stem != "common"]


def is_healthy(program: Path) -> bool:
    return program.stem.startswith("healthy")


def planted_rule(program: Path) -> str:
    return program.stem.replace("_again", "").replace("_", "-")


def serious_findings(tools: Tools, recording: Path) -> List[Any]:
    return [row for row in tools.view("advise", recording)["advice"] if row["severity"] != "low"]


def is_right(program: Path, findings: List[Any]) -> bool:
    if is_healthy(program) or not findings:
        return is_healthy(program) and not findings
    line = next(i for i, text in enumerate(program.read_text().splitlines(), 1) if "# Slow:" in text)
    return findings[0]["rule"] == planted_rule(program) and str(findings[0]["line"]).endswith(f"{program.name}:{line}")


def is_cured(tools: Tools, program: Path, twin: Path) -> bool:
    return all(row["rule"] != planted_rule(program) for row in serious_findings(tools, twin))


def period_of(tools: Tools, runs: List[Path]) -> float:
    return statistics.median(float(tools.view("report", run)["summary"]["period_ns"]) for run in runs)


def time_of_type(tools: Tools, runs: List[Path], name: str) -> float:
    rows = [next(row for row in tools.view("ops", run, "--by", "type")["ops"] if row["name"] == name) for run in runs]
    return statistics.median(float(row["total_ns"]) / int(row["executions"]) for row in rows)


def check_prediction(tools: Tools, name: str, slow: List[Path], fixed: List[Path]) -> str:
    change = CHANGES.get(name)
    if change is None:
        factor = time_of_type(tools, slow, FASTER_TYPES[name]) / time_of_type(tools, fixed, FASTER_TYPES[name])
        change = ["--speed-up", f"{FASTER_TYPES[name]}={factor:.1f}"]
    before, real = period_of(tools, slow), period_of(tools, fixed)
    gains = [tools.view("whatif", run, *change)["summary"]["speedup"] for run in slow]
    errors = [before / gain / real - 1 for gain in gains]
    return (
        f"{name:15}  {' '.join(change):26}  {before / 1e6:6.1f}  {before / statistics.median(gains) / 1e6:9.1f}  "
        f"{real / 1e6:6.1f}  " + " ".join(f"{error:+.0%}" for error in errors)
    )


def check_twins(tools: Tools, program: Path, folder: Path, predictions: List[str]) -> None:
    slow, fixed = ([folder / side / str(i) for i in range(RUNS)] for side in ("slow", "fixed"))
    for before, after in zip(slow, fixed):
        tools.record(program, before)
        tools.record(program, after, "--fixed")
    findings = [serious_findings(tools, run) for run in slow]
    gains = [rows[0]["speedup"] for rows in findings if rows and rows[0]["speedup"]]
    print(
        f"{program.stem:15}  {sum(is_right(program, rows) for rows in findings):5}  "
        f"{sum(is_cured(tools, program, run) for run in fixed):5}  "
        f"{statistics.median(gains or [float('nan')]):7.2f}  {period_of(tools, slow) / period_of(tools, fixed):6.2f}  "
        f"{tools.view('diff', folder / 'slow', folder / 'fixed')['summary']['verdict']:8}  "
        f"{sum(tools.view('diff', a, b)['summary']['verdict'] == 'faster' for a, b in zip(slow, fixed)):3}",
        flush=True,
    )
    if program.stem in CHANGES or program.stem in FASTER_TYPES:
        predictions.append(check_prediction(tools, program.stem, slow, fixed))


def check_unchanged(tools: Tools, program: Path, folder: Path) -> None:
    runs = [folder / str(i) for i in range(2 * RUNS)]
    for run in runs:
        tools.record(program, run)
    quiet = sum(not serious_findings(tools, run) for run in runs)
    counts: Dict[str, int] = {"wrong": 0, "tight": 0}
    shuffler = random.Random(0)
    for split in range(SPLITS):
        sides = [folder / f"split-{split}-{side}" for side in "ab"]
        for i, run in enumerate(runs):
            sides[i // RUNS].mkdir(exist_ok=True)
            (sides[i // RUNS] / run.name).symlink_to(run)
        found = tools.view("diff", *sides)["summary"]
        counts["wrong"] += found["verdict"] in ("faster", "slower")
        counts["tight"] += found["verdict"] == "same" or (found["ratio_low"] >= 0.75 and found["ratio_high"] <= 1.25)
        shuffler.shuffle(runs)
    print(f"{program.stem:15}  {quiet:5}  {counts['wrong']:5}  {counts['tight']:5}", flush=True)


def check_gallery(stepscope: Path, python: str) -> None:
    tools = Tools(stepscope, python)
    programs = programs_in(ROOT / "examples/gallery")
    predictions: List[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        print(f"\nof {RUNS} runs        right  cured  advised    real  diff      faster, one run a side")
        for program in programs:
            if not is_healthy(program):
                check_twins(tools, program, Path(scratch, program.stem), predictions)
        print("\nprogram          change                      now ms  predicted    real  error of each recording")
        print("\n".join(predictions))
        print(f"\nunchanged code   quiet  wrong  tight  (of {2 * RUNS} runs, and of {SPLITS} ways to halve them)")
        for program in filter(is_healthy, programs):
            check_unchanged(tools, program, Path(scratch, program.stem))


def check_unseen(stepscope: Path, python: str) -> None:
    tools = Tools(stepscope, python)
    print("\nprogram                 right  findings above low")
    for program in programs_in(ROOT / "bench/unseen"):
        with tempfile.TemporaryDirectory() as folder:
            tools.record(program, Path(folder))
            findings = serious_findings(tools, Path(folder))
        listed = ", ".join(f"{row['rule']} at {Path(row['line'] or '-').name}" for row in findings)
        print(f"{program.stem:22}  {'yes' if is_right(program, findings) else 'NO':5}  {listed}", flush=True)
