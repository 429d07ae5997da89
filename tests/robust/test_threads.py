"""Inputs that are read on several threads give the answers of arithmetic, and the same bytes as on one."""

import functools
import gzip

import pytest
from support.cli import chrome, column, ops, run, view
from support.large import duration_of, large_step, name_of, records_of
from support.synthetic import field, write

NAMES = 500
# How many files there are, and how many executions each has.
SHAPES = {"one-large": (1, 9000), "several-large": (3, 4500), "many-small": (24, NAMES)}
COMMANDS = ["report --json", "info --json", "whatif --speed-up .*1=2", "export --to chrome -o -"]


@functools.lru_cache
def steps_of(shape):
    files, runs = SHAPES[shape]
    return {f"step_{number}": large_step(number * 10**9, runs, NAMES) for number in range(files)}


@pytest.fixture(scope="module", params=SHAPES)
def shape(request):
    return request.param


@pytest.fixture(scope="module")
def folder(shape, tmp_path_factory):
    files = steps_of(shape)
    packed = {name: gzip.compress(files[name]) for name in list(files)[1::3]}
    return write(tmp_path_factory.mktemp(shape), {**files, **packed})


def outcomes(*words, status=0):
    runs = [run(*words, "--jobs", jobs, status=status) for jobs in (1, 2, 5)]
    return {(done.stdout, done.stderr) for done in runs}


@pytest.mark.threads
def test_the_answers_are_right(shape, folder):
    files, runs = SHAPES[shape]
    rows = ops("--all", "--by", "name", "--jobs", 4, folder)
    assert {name: row["total_ns"] for name, row in rows.items()} == {
        name_of(number): duration_of(number) * files * runs // NAMES for number in range(NAMES)
    }
    assert column(view("memory", "--jobs", 4, folder)["allocators"], "peak_bytes") == [runs]
    query = "select size_bytes from levels where step = 0 and role = 'in-use' order by 1"
    assert column(view("sql", "--jobs", 4, query, folder)["rows"], "size_bytes") == list(range(1, runs // 2 + 1))

    events = chrome("--step", 0, "--jobs", 4, folder)
    lanes = {event["tid"]: event["args"]["name"] for event in events if event["name"] == "thread_name"}
    placed = {(event["args"]["name"], lanes[event["tid"]]) for event in events if event.get("cat") == "Op"}
    assert len(placed) == NAMES and all(f"pool{1 + int(name[-1]) % 2}" in lane for name, lane in placed)


@pytest.mark.threads
@pytest.mark.parametrize("words", COMMANDS)
def test_the_output_does_not_depend_on_the_threads(folder, words):
    assert len(outcomes(*words.split(), folder)) == 1


@pytest.mark.parametrize("shape", ["several-large", "many-small"])
@pytest.mark.parametrize("share", [0.1, pytest.param(0.5, marks=pytest.mark.threads), 0.95])
@pytest.mark.parametrize("harm", ["cut", "record", "row"])
def test_damage_is_found_at_the_same_byte(tmp_path, shape, share, harm):
    files = dict(steps_of(shape))
    data = files["step_1"]
    mirrors, records = records_of(10**9, SHAPES[shape][1], NAMES)
    record = (mirrors + records)[int(2 * len(records) * share)]
    at = data.index(record if harm == "record" else field(2, record))
    files["step_1"] = data[:at] if harm == "cut" else data[:at] + b"\x07" + data[at + 1 :]
    write(tmp_path, files)
    [(_, message)] = outcomes("steps", tmp_path)
    assert f"step_1: byte {0 if harm == 'cut' else at}: " in message
    assert len(view("steps", "--all", tmp_path)["steps"]) == len(files) - 1


@pytest.mark.threads
@pytest.mark.parametrize(
    ("runs", "harm", "problem"),
    [
        (9000, lambda data: data, None),
        (NAMES, lambda data: data[: len(data) // 2], "step_1: "),
        (NAMES, lambda data: data[:-8] + bytes(4) + data[-4:], "step_1: the gzip stream is damaged"),
    ],
    ids=["too-large-to-wait", "cut", "damaged"],
)
def test_an_odd_gzip_file_among_small_ones(tmp_path, runs, harm, problem):
    files = {**steps_of("many-small"), "step_1": harm(gzip.compress(large_step(10**9, runs, NAMES)))}
    [(_, message)] = outcomes("steps", write(tmp_path, files))
    assert problem in message if problem else message == ""
    expected = (len(files) - 1) * NAMES + (0 if problem else runs)
    assert view("sql", "--jobs", 2, "select count(*) as n from executions", tmp_path)["rows"] == [{"n": expected}]


@pytest.mark.threads
def test_the_first_unusable_path_is_the_one_reported(tmp_path):
    write(tmp_path, {**steps_of("many-small"), "step_5": b"", "step_9": b"\xff" * 99})
    [(_, message)] = outcomes("steps", *sorted(tmp_path.iterdir()), status=3)
    assert "step_5: the file is empty" in message


@pytest.mark.threads
def test_a_large_export_unpacks_to_the_plain_one(folder, tmp_path):
    for name in ("out.json", "out.json.gz"):
        run("export", "--to", "chrome", "-o", tmp_path / name, folder)
    assert gzip.decompress((tmp_path / "out.json.gz").read_bytes()) == (tmp_path / "out.json").read_bytes()


def preloading(library):
    return {"LD_PRELOAD": library, "ASAN_OPTIONS": "exitcode=99:verify_asan_link_order=0"}


@pytest.mark.parametrize(("files", "runs", "threads"), [(1, 3000, 3), (6, NAMES, 3), (1, 300, 1)])
def test_reading_uses_threads(tmp_path, thread_counter, files, runs, threads):
    """These have too few records for any later work to start one."""
    write(tmp_path, {f"step_{number}": large_step(number * 10**9, runs, NAMES) for number in range(files)})
    assert run("steps", "--jobs", 3, tmp_path, env=preloading(thread_counter)).stderr == f"threads: {threads}\n"


@pytest.mark.parametrize("words", ["report", "export --to chrome -o -"])
def test_jobs_is_the_most_threads_and_none_is_needed(folder, thread_counter, words):
    env = preloading(thread_counter)
    runs = {jobs: run(*words.split(), "--jobs", jobs, folder, env=env) for jobs in (1, 3)}
    assert [done.stderr.splitlines()[-1] for done in runs.values()] == ["threads: 1", "threads: 3"]
    assert run(*words.split(), "--jobs", 3, folder, env={**env, "REFUSE_THREADS": 1}).stdout == runs[1].stdout
