"""The fuzz targets, and the running of them. Use scripts/fuzz.

What a run finds goes to findings/TARGET/, from where every later run replays it.
"""

import argparse
import bz2
import concurrent.futures
import functools
import gzip
import itertools
import lzma
import os
import re
import struct
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

from support import graphs
from support.archives import PACKERS, zip_of
from support.cli import run
from support.samples import RECORDING, SAMPLED_RECORDING, gpu_step, recorded, samples
from support.synthetic import write

FINDINGS = Path(__file__).parent / "findings"


def exported(form):
    with tempfile.TemporaryDirectory() as scratch:
        write(Path(scratch), {"step.pb": gpu_step()})
        run("export", "--to", form, "-o", "out", "step.pb", cwd=scratch)
        return Path(scratch, "out").read_bytes()


def loaded_file(names, has_gnu_hash):
    """An ELF image of 1024 bytes that exports `names`, all from one bucket."""
    count, strings = len(names), b"\0" + b"".join(name + b"\0" for name in names)
    symbols = bytes(24) + b"".join(struct.pack("<IHHQQ", strings.find(name), 0, 1, 16, 8) for name in names)
    if has_gnu_hash:
        hashes = [functools.reduce(lambda so_far, byte: so_far * 33 + byte, name, 5381) % 2**32 for name in names]
        words = [1, 1, 0, 0, 1, *(one & ~1 for one in hashes[:-1]), hashes[-1] | 1]
    else:
        words = [1, count + 1, 1, 0, *range(2, count + 1), 0]
    header = struct.pack("<5s27xQ16xH6x", b"\x7fELF\2", 64, 2)
    segments = struct.pack("<IIQQ16xQ8x", 1, 5, 0, 0, 1024) + struct.pack("<IIQQ32x", 2, 6, 0, 176)
    dynamic = struct.pack("<8Q", 6, 256, 5, 512, 0x6FFFFEF5 if has_gnu_hash else 4, 768, 0, 0)
    parts = (header + segments + dynamic, symbols, strings, struct.pack(f"<{len(words)}I", *words))
    return b"".join(part.ljust(256, b"\0") for part in parts)


def python_process():
    """Its maps, and then the files that they list."""
    maps = b"400-800 r-xp 00000000 08:01 1    /bin/python\n800-c00 r-xp 00000000 08:01 2    /lib/libc.so.6\n"
    system = b"pthread_create pthread_detach __errno_location dlopen dlsym _rtld_global malloc".split()
    python = loaded_file([b"PyGILState_Ensure", b"_PyRuntime"], False)
    return (maps + b"c00-d00 rw-p 00000000 00:00 0\n").ljust(1024, b"\0") + python + loaded_file(system, True)


def targets():
    """Each is its format, the name of the fuzzed file, its seeds, and the files beside it."""
    seeds = samples()
    graph, step, log = seeds["graph"][1], seeds["run-metadata"][0], seeds["op-log"][0]
    beside = {"run-metadata": {"graph.pb": graph}, "graph": {"step.pb": step}, "op-log": {"graph.pb": graph}}
    found = {name: (name, "input", own, beside.get(name, {})) for name, own in seeds.items()}
    for name, part in (("recording", "recording"), ("recorded-calls", "calls"), ("events", "tfevents")):
        found[name] = (name, recorded(part), seeds[name], RECORDING)
    name = "recorded-samples"
    found[name] = (name, recorded("samples", SAMPLED_RECORDING), seeds[name], SAMPLED_RECORDING)
    name = "recorded-status"
    status = recorded("samples", SAMPLED_RECORDING).replace("samples.stepscope", "status.stepscope")
    found[name] = (name, status, seeds[name], SAMPLED_RECORDING)
    text = seeds["proto-text"][0][:3000]
    found["detection"] = (
        "",
        "input",
        [gzip.compress(text), text.decode().encode("utf-16"), *itertools.chain(*seeds.values())],
        {},
    )
    start = graphs.placeholder("x", [2, 3]) + graphs.weight("w", [3, 3]) + graphs.constant("n", 40)
    found["model"] = ("graph", "input", [*seeds["graph"], start + graphs.frame_loop(), start + graphs.loop_graph()], {})
    secrets = [b"env A=b python -W x 'a b.py' --key=1 -e 3 \"c\"", b'login("me", """a://b:c@d?key=e""") # token: f']
    found["redaction"] = ("redaction", "input", secrets, {})
    offer = b'{"id": "a", "change": "b", "rules": ["c", "d"], "site": [], "step": 3}\n{"made": "a"}\n'
    result = b'{"result": "e", "values": [1, 2.5], "tolerance": 0.1, "is_early": true}\n{"unfit": "f"}\n'
    found["trial-report"] = ("trial", "input", [offer + result], {})
    found["joined-process"] = ("process", "input", [python_process()], {})
    small = {"logs/a.pbtxt": text, "logs/b.pb": seeds["run-metadata"][-1][:3000], "__MACOSX/._a": b"x"}
    nested = zip_of({"rank0.tar": PACKERS["tar"](small), "c.gz": gzip.compress(text)}, zipfile.ZIP_STORED)
    packed = [nested, lzma.compress(text), bz2.compress(text), *(pack(small) for pack in PACKERS.values())]
    found["archive"] = ("", "input.zip", packed, {})
    special = b'{"a": NaN, "b": [-Infinity, "N\\"I"], "traceEvents": [{"ph": "X", "ts": 1, "dur": Infinity}]}'
    found["python-output"] = ("", "input", [special, str(step[:300]).encode(), b"log\n{'traceEvents': []}"], {})
    keras = zip_of({"metadata.json": b'{"keras_version": "3"}', "config.json": b"{}"}, zipfile.ZIP_STORED)
    models = [keras, b"\x89HDF\r\n\x1a\nmodel_config", b"\0\0\0\0TFL3", b'{"class_name": "", "config": {"layers": []}}']
    found["other-models"] = ("", "input", models, {})
    exports = [exported(form) for form in ("pprof", "sqlite", "chrome", "html")]
    found["replaced-file"] = ("replaced", "input", [data[:30000] for data in exports], {})
    found["export-beside-source"] = ("", "input", [exported("chrome")], {"step.pb": gpu_step()})
    found["tfprof-mode-profile"] = ("tfprof", "profile", seeds["tfprof-profile"], {})
    for name, own in (("graph", seeds["graph"]), ("step", seeds["run-metadata"]), ("op_log", [log])):
        found[f"tfprof-mode-{name}"] = ("tfprof", name, own, {"graph": graph, "step": step})
    with tarfile.open(Path(__file__).parents[1] / "runner/models.tar.xz") as archive:
        files = {entry.name: archive.extractfile(entry).read() for entry in archive if entry.isfile()}
    for name, form, endings in (("npy", "npy", ".npy"), ("model-to-run", "model", (".pb", ".pbtxt"))):
        found[name] = (form, "input", [data for path, data in files.items() if path.endswith(endings)], {})
    return found


def fuzz(name, target, options):
    """Returns whether it passed."""
    form, file, seeds, beside = target
    kept, findings = options.build / "corpus" / name, FINDINGS / name
    write(kept, {f"seed{number}": seed for number, seed in enumerate(seeds)})
    with tempfile.TemporaryDirectory(dir="/dev/shm") as scratch:
        write(Path(scratch), {**beside, file: b""})
        # The first block of the checkpoint's index ends with its restart points, a count of 1 and the type 0.
        block = seeds[0].find(b"\0\0\0\0\1\0\0\0\0") + 9
        changes = {"FUZZ_FILE": file, "FUZZ_FORMAT": form, "FUZZ_BLOCK_BYTES": str(block)}
        changes.update(ASAN_OPTIONS="malloc_context_size=4:quarantine_size_mb=32", UBSAN_OPTIONS="print_stacktrace=1")
        command = [options.build / "tests/fuzzer", kept, *([findings] if findings.is_dir() else [])]
        command += [f"-max_total_time={options.seconds}", "-timeout=20", "-max_len=40000", "-len_control=0"]
        command += ["-malloc_limit_mb=512", f"-artifact_prefix={scratch}/found-", "-print_funcs=0"]
        done = subprocess.run(command, cwd=scratch, env={**os.environ, **changes}, capture_output=True)
        write(findings, {path.name[6:20]: path.read_bytes() for path in Path(scratch).glob("found-[clot]*")})
    log = done.stderr.decode(errors="replace")
    progress = re.findall(r"^#(\d+)\s+\w+\s+cov: (\d+)", log, re.MULTILINE)
    if done.returncode != 0:
        print(f"{name} FAILED; the input is in {findings}\n", *re.findall(r"^(?!#\d|INFO).*\n", log, re.MULTILINE)[:40])
    else:
        print(f"{name}: {progress[-1][0]} inputs reached {progress[-1][1]} edges", flush=True)
    return done.returncode == 0


def main():
    known = targets()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=lambda path: Path(path).resolve())
    parser.add_argument("--seconds", type=int, default=300, help="for each target")
    parser.add_argument("--jobs", type=int, default=os.cpu_count())
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(known))
    options = parser.parse_intermixed_args()
    with concurrent.futures.ThreadPoolExecutor(options.jobs) as pool:
        passed = list(pool.map(lambda name: fuzz(name, known[name], options), options.targets or known))
    print(f"fuzz: {sum(passed)} passed, {len(passed) - sum(passed)} failed")
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
