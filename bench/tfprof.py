"""Times `stepscope.profiler` beside `tf.profiler` on the large traces: a new Profiler, every add_step, and the op view.

It fails if the two print different tables. With --job timeline, it times Timeline and compares the number of events.
"""

import argparse
import os
import sys
from pathlib import Path

from compare import ROOT, TRACES, large_trace, output_of, verdict

LEAST_SPEED_UP = 20
OURS = {"stepscope": "tf.RunMetadata", "unparsed": "its own"}


def compare_stand_ins(options: argparse.Namespace) -> None:
    library = options.build.resolve() / "libstepscope.so"
    os.environ.update(PYTHONPATH=str(library.with_name("python-path")), STEPSCOPE_LIBRARY=str(library))
    os.environ.update(NO_GCE_CHECK="true")
    print("trace  RunMetadata     theirs s  ours s  ratio  in CPU time  target")
    for name in options.trace or TRACES:
        folder = large_trace(name, options)
        theirs, *ours = (
            output_of([options.python, ROOT / "bench/tfprof_job.py", tool, options.job, folder])
            for tool in ("tensorflow", *OURS)
        )
        for kind, run in zip(OURS.values(), ours):
            if run["answer"] != theirs["answer"]:
                sys.exit(f"The answers for {name} differ.")
            ratio = theirs["total"] / run["total"]
            target = verdict(ratio >= LEAST_SPEED_UP) if options.job == "profiler" else "none"
            print(
                f"{name:5}  {kind:14}  {theirs['total']:8.1f}  {run['total']:6.2f}  {ratio:5.0f}  "
                f"{theirs['cpu'] / run['cpu']:11.0f}  {target}",
                flush=True,
            )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    cache = Path.home() / ".cache/stepscope"
    parser.add_argument("--python", default=cache / "tf114/bin/python", help="a Python with TensorFlow 1.14")
    parser.add_argument("--data", type=Path, default=cache / "traces", help="where to keep the large traces")
    parser.add_argument("--build", type=Path, default=ROOT / "build", help="the folder with libstepscope.so")
    parser.add_argument("--scale", type=float, default=1.0, help="the size of the traces; the target is for 1")
    parser.add_argument("--trace", action="append", choices=TRACES, help="only this trace")
    parser.add_argument("--job", choices=["profiler", "timeline"], default="profiler")
    compare_stand_ins(parser.parse_args())


if __name__ == "__main__":
    main()
