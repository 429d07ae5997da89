"""Holds advise, whatif and diff against live runs of the gallery. Use bench/run."""

import json
import random
import re
import statistics
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Dict, List, NamedTuple, Optional, Union

ROOT = Path(__file__).resolve().parents[1]
GALLERY = ROOT / "examples/gallery"
SPLITS = 10
GAIN_TOLERANCE = 0.25
BATCH_MODELS = ("mlp", "cnn", "lstm", "keras")
BATCH_SIZES = (8, 32, 128, 512)
RECORDED_BATCH_SIZES = (32, 128)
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
    tf2_python: str
    keras_python: str

    def python_for(self, program: Path, *arguments: str) -> str:
        if "standalone_keras" in program.parts[-3:]:
            return self.keras_python
        return self.tf2_python if "tf2" in program.parts[-3:] or "keras" in arguments else self.python

    def record(self, program: Path, folder: Path, *arguments: str) -> None:
        command: List[Union[str, Path]] = [self.stepscope, "record", "-o", folder, "--"]
        command += [self.python_for(program, *arguments), program, *arguments]
        subprocess.run(command, check=True, capture_output=True)

    def view(self, *words: Union[str, Path]) -> Any:
        return json.loads(subprocess.run([self.stepscope, *words, "--json"], check=True, capture_output=True).stdout)


def programs_in(folder: Path) -> List[Path]:
    return [path for path in sorted(folder.rglob("*.py")) if path.stem != "common"]


def name_of(program: Path) -> str:
    return str(program.relative_to(GALLERY).with_suffix(""))


def is_healthy(program: Path) -> bool:
    return program.stem.startswith("healthy")


def planted_rule(program: Path) -> str:
    return program.stem.partition("__")[0].replace("_again", "").replace("_", "-")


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


def measured_gain(tools: Tools, slow: List[Path], fixed: List[Path]) -> float:
    """Twins import the same, in a time that can vary by more than a fix saves. So both get the slow side's."""
    imports, rests = [], []
    for runs in (slow, fixed):
        found = [tools.view("phases", run) for run in runs]
        own = [sum(row["total_ns"] for row in one["phases"] if row["phase"] == "import") for one in found]
        imports.append(statistics.median(own))
        rests.append(statistics.median(one["summary"]["wall_ns"] - ns for one, ns in zip(found, own)))
    return float((imports[0] + rests[0]) / (imports[0] + rests[1]))


class Outcome(NamedTuple):
    right: int
    cured: int
    advised: Optional[float]  # The first finding's `run_speedup`.
    at_most: bool
    measured: float

    @property
    def meets_target(self) -> bool:
        if self.advised is None or self.measured <= 1:
            return False
        is_under_bound = self.at_most and self.measured <= self.advised
        return is_under_bound or abs(self.measured / self.advised - 1) <= GAIN_TOLERANCE


def check_twins(tools: Tools, program: Path, folder: Path, count: int, predictions: List[str]) -> Outcome:
    slow, fixed = ([folder / side / str(i) for i in range(count)] for side in ("slow", "fixed"))
    for before, after in zip(slow, fixed):
        tools.record(program, before)
        tools.record(program, after, "--fixed")
    findings = [serious_findings(tools, run) for run in slow]
    firsts = [rows[0] for rows in findings if rows and rows[0]["run_speedup"]]
    outcome = Outcome(
        right=sum(is_right(program, rows) for rows in findings),
        cured=sum(is_cured(tools, program, run) for run in fixed),
        advised=statistics.median(row["run_speedup"] for row in firsts) if firsts else None,
        at_most=bool(firsts) and all(row["at_most"] for row in firsts),
        measured=measured_gain(tools, slow, fixed),
    )
    print(
        f"{name_of(program):36}  {outcome.right:5}  {outcome.cured:5}  {outcome.advised or float('nan'):11.2f}  "
        f"{'yes' if outcome.at_most else 'no':7}  {outcome.measured:8.2f}  "
        f"{'yes' if outcome.meets_target else 'NO':6}  "
        f"{tools.view('diff', folder / 'slow', folder / 'fixed')['summary']['run_verdict']}",
        flush=True,
    )
    if name_of(program) in {*CHANGES, *FASTER_TYPES}:
        predictions.append(check_prediction(tools, name_of(program), slow, fixed))
    return outcome


def print_totals(outcomes: List[Outcome], count: int) -> None:
    advised = [outcome for outcome in outcomes if outcome.advised]
    print(
        f"Of {len(outcomes) * count} recordings a side, {sum(outcome.right for outcome in outcomes)} are right and "
        f"{sum(outcome.cured for outcome in outcomes)} cured. Of {len(outcomes)} twins, "
        f"{sum(outcome.measured > 1 for outcome in outcomes)} are faster. Of {len(advised)} with a gain, "
        f"{sum(outcome.meets_target for outcome in advised)} are within {GAIN_TOLERANCE:.0%} of it or under its bound; "
        "the target is four in five."
    )
    excesses = [outcome.measured / outcome.advised - 1 for outcome in outcomes if outcome.at_most and outcome.advised]
    if excesses:
        over = sum(excess > 0 for excess in excesses)
        print(f"Of {len(excesses)} bounds, {over} were exceeded, by at most {max(*excesses, 0):.0%}.")


def check_unchanged(tools: Tools, program: Path, folder: Path, count: int) -> None:
    """With one run a side there is nothing to shuffle, so the program is recorded only once."""
    runs = [folder / str(i) for i in range(2 * count if count > 1 else 1)]
    for run in runs:
        tools.record(program, run)
    quiet = sum(not serious_findings(tools, run) for run in runs)
    counts: Dict[str, int] = {"wrong": 0, "tight": 0}
    shuffler = random.Random(0)
    for split in range(SPLITS if count > 1 else 0):
        sides = [folder / f"split-{split}-{side}" for side in "ab"]
        for i, run in enumerate(runs):
            sides[i // count].mkdir(exist_ok=True)
            (sides[i // count] / run.name).symlink_to(run)
        found = tools.view("diff", *sides)["summary"]
        counts["wrong"] += found["verdict"] in ("faster", "slower")
        counts["tight"] += found["verdict"] == "same" or (found["ratio_low"] >= 0.75 and found["ratio_high"] <= 1.25)
        shuffler.shuffle(runs)
    halvings = f"  {counts['wrong']:5}  {counts['tight']:5}" if count > 1 else ""
    print(f"{name_of(program):36}  {quiet:5}{halvings}", flush=True)


def check_gallery(tools: Tools, count: int, pattern: str) -> None:
    programs = [program for program in programs_in(GALLERY) if re.fullmatch(pattern, name_of(program))]
    predictions: List[str] = []
    with tempfile.TemporaryDirectory() as scratch:
        print(f"\n{f'of {count} a side':36}  right  cured  run_speedup  at_most  measured  target  diff")
        outcomes = [
            check_twins(tools, program, Path(scratch, name_of(program)), count, predictions)
            for program in programs
            if not is_healthy(program)
        ]
        print_totals(outcomes, count)
        print("\nprogram          change                      now ms  predicted    real  error of each recording")
        print("\n".join(predictions))
        halvings = f"  wrong  tight  (of {2 * count} runs, and of {SPLITS} ways to halve them)" if count > 1 else ""
        print(f"\n{'healthy program':36}  quiet{halvings}")
        for program in filter(is_healthy, programs):
            check_unchanged(tools, program, Path(scratch, name_of(program)), count)


def check_batch_model(tools: Tools, model: str) -> List[Dict[str, float]]:
    """The error of each prediction: in the time of an iteration, and in its ratio to that at the recorded size."""
    program = ROOT / "bench/batch_sizes.py"
    command = [tools.python_for(program, model), str(program), model, *map(str, BATCH_SIZES)]
    seconds = json.loads(subprocess.run(command, check=True, capture_output=True).stdout)
    real_ns = {size: seconds[str(size)] * 1e9 for size in BATCH_SIZES}
    errors = []
    for recorded in RECORDED_BATCH_SIZES:
        with tempfile.TemporaryDirectory() as folder:
            tools.record(program, Path(folder), model, str(recorded))
            for size in sorted(set(BATCH_SIZES) - {recorded}):
                found = tools.view("whatif", "--batch-size", str(size), folder)["summary"]
                predicted_ns = found["predicted_iteration_ns"] or float("inf")
                start = found["iteration_ns"] / real_ns[recorded]
                excess = predicted_ns / real_ns[size]
                errors.append({"time": excess - 1, "ratio": excess / start - 1})
                print(
                    f"{model:6}  {recorded:8}  {size:5}  {predicted_ns / 1e6:12.2f}  {real_ns[size] / 1e6:7.2f}  "
                    f"{errors[-1]['time']:+5.0%}  {errors[-1]['ratio']:+12.0%}  {start - 1:+16.0%}",
                    flush=True,
                )
    return errors


def check_batch_sizes(tools: Tools, pattern: str) -> None:
    print("\nmodel   recorded  asked  predicted ms  real ms  error  of the ratio  of the recording")
    errors = [row for model in BATCH_MODELS if re.fullmatch(pattern, model) for row in check_batch_model(tools, model)]
    if errors:
        time, ratio = (statistics.median(abs(row[key]) for row in errors) for key in ("time", "ratio"))
        print(f"The median error is {time:.0%}, and that of the ratio {ratio:.0%}; the target is 15%.")


def check_unseen(tools: Tools) -> None:
    print("\nprogram                 right  findings above low")
    for program in programs_in(ROOT / "bench/unseen"):
        with tempfile.TemporaryDirectory() as folder:
            tools.record(program, Path(folder))
            findings = serious_findings(tools, Path(folder))
        listed = ", ".join(f"{row['rule']} at {Path(row['line'] or '-').name}" for row in findings)
        print(f"{program.stem:22}  {'yes' if is_right(program, findings) else 'NO':5}  {listed}", flush=True)
