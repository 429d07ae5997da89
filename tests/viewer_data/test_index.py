"""The timeline's index, on synthetic traces whose answers follow from arithmetic."""

import collections
import random

import pytest
from support.cli import FIXTURES, ROOT, column, view
from support.recordings import COLD, Process
from support.sampled import Sampled
from support.server import serving
from support.synthetic import op, trace, write

US = 1000


def random_ops(seed, count):
    """Each is (name, start, duration), on one of three imagined threads."""
    draw, ends, ops = random.Random(seed), [0, 0, 0], []
    for number in range(count):
        start = ends[number % 3] + draw.choice([0, 1, 3, 40]) * US * (number > 0)
        duration = draw.choice([1, 2, 5, 9, 300] if number % 50 == 0 else [1, 2, 5]) * US
        ends[number % 3] = start + duration
        ops.append((f"layer{number % 7}/op{number % 21}", start, duration))
    return ops


def folder_of(parent, ops):
    return write(parent, {"step": trace(*(op(name, "Neg", start, duration) for name, start, duration in ops))})


@pytest.fixture(scope="module")
def busy(tmp_path_factory):
    ops = random_ops(1, 20_000)
    with serving(folder_of(tmp_path_factory.mktemp("busy"), ops)) as server:
        yield server, ops


def op_slices(server, **window):
    roles = {row["label"]: row["role"] for row in server.rows("slices", "labels", **window)}
    return [row for row in server.rows("slices", "slices", **window) if roles[row["label"]] == "op"]


@pytest.mark.parametrize("buckets", [1, 10, 300])
def test_a_reply_grows_with_the_screen_and_loses_nothing(busy, buckets):
    server, ops = busy
    window = {"from": 0, "to": max(start + duration for _, start, duration in ops), "buckets": buckets}
    slices = op_slices(server, **window)
    assert max(collections.Counter(column(slices, "track")).values()) <= 2 * buckets + 1
    assert len(server.rows("slices", "levels", **window)) <= 2 * buckets + 3
    assert sum(column(slices, "count")) == len(ops)
    assert sum(column(slices, "busy_ns")) == sum(duration for _, _, duration in ops)


def test_a_narrow_window_has_each_event_and_a_range_sums_its_share_of_them(busy):
    server, ops = busy
    draw = random.Random(2)
    for _ in range(10):
        first = draw.randrange(60_000 * US) | 1  # So that no event begins or ends just there.
        window = {"from": first, "to": first + 700 * US}
        inside = [row for row in ops if row[1] < window["to"] and row[1] + row[2] > first]
        drawn = [(row["start_ns"], row["duration_ns"]) for row in op_slices(server, **window)]
        assert sorted(drawn) == sorted(row[1:] for row in inside) != []
        expected = collections.Counter()
        for name, start, duration in inside:
            expected[name] += min(start + duration, window["to"]) - max(start, first)
        assert {row["name"]: row["time_ns"] for row in server.rows("sum", "sums", **window)} == expected


@pytest.mark.parametrize(
    ("text", "part"), [("LAYER3", "layer3/"), ("scope:layer3", "layer3/"), ("name:layer1/op1", "")]
)
def test_search_covers_what_is_merged(busy, text, part):
    server, ops = busy
    matches = [row for row in ops if (row[0].startswith(part) if part else row[0] == "layer1/op1")]
    [found] = server.rows("search", "found", find=text)
    [slowest] = server.rows("event", "event", id=found["slowest"])
    [first] = server.rows("event", "event", id=found["next"])
    assert found["count"] == len(matches)
    assert (slowest["duration_ns"], first["start_ns"]) == (max(column(matches, 2)), min(column(matches, 1)))


def test_an_event_has_its_neighbours_slack_and_memory(tmp_path):
    records = [
        op("in", "Neg", 0, 5 * US),
        op("long", "MatMul", 5 * US, 30 * US, ["in"], [[8, 4]], [(6 * US, 128)], persistent=64),
        op("short", "Exp", 5 * US, 20 * US, ["in"]),
        op("out", "Add", 35 * US, 5 * US, ["long", "^short"]),
    ]
    with serving(write(tmp_path, {"step": trace(*records)})) as server:
        names = {row["label"]: row["name"] for row in server.rows("slices", "labels")}
        slices = {names[row["label"]]: row for row in op_slices(server, critical=1)}
        events = {name: server.rows("event", "event", id=row["id"])[0] for name, row in slices.items()}
        links = {(row["name"], row["relation"]) for row in server.rows("event", "links", id=slices["short"]["id"])}
        levels = [(row["time_ns"], row["value"]) for row in server.rows("slices", "levels")]
    assert {name for name, row in slices.items() if row["marks"]} == {"in", "long", "out"}
    assert {name: row["slack_ns"] for name, row in events.items()} == {"in": 0, "long": 0, "short": 10 * US, "out": 0}
    assert [events["long"][key] for key in ("shapes", "output_bytes", "persistent_bytes")] == ["[8,4]", 128, 64]
    assert links == {("in", "input"), ("out", "control consumer")} and (6 * US, 128) in levels


def test_every_input_of_the_corpus_is_drawn_whole(corpus):
    for path in [FIXTURES / "recording-v1", corpus / "tf114/cluster", corpus / "tf2/keras", *corpus.glob("public/*")]:
        if path.suffix == ".md":
            continue
        with serving(path) as server:
            for route in (
                "outline",
                "trend",
                "model",
                "growth",
                "source",
                "roofline",
                "phase-history",
                "memory-history",
            ):
                server.json(f"/data/{route}")
            [extent] = server.rows("tracks", "extent")
            window = {"from": extent["start_ns"], "to": extent["end_ns"], "buckets": 20, "critical": 1}
            slices = server.rows("slices", "slices", **window)
            assert sum(column(slices, "count")) == extent["events"], path
            assert extent["events"] >= sum(column(view("steps", path)["steps"], "executions")), path
            for row in slices[:: len(slices) // 3 + 1]:
                assert server.rows("event", "event", id=row["id"])[0]["track"] == row["track"], path


GPU_TRACES = ["public/keras_cnn_gpu.xplane.pb.gz", "public/resnet.run_metadata.pbtxt.gz"]


def test_idle_gaps_are_those_of_usage(corpus):
    for path in [ROOT / "examples/recording", *(corpus / name for name in GPU_TRACES)]:
        gaps = view("usage", "--top", "0", path)["gaps"]
        assert gaps
        with serving(path) as server:
            for gap in gaps:
                [found] = server.rows("search", "found", find=f"role:gap device:{gap['device']}", at=gap["start_ns"])
                [event] = server.rows("event", "event", id=found["nearest"])
                shown = [event[key] for key in ("start_ns", "duration_ns", "step", "type", "awaited", "next_op")]
                cause = f"waiting for {gap['waiting_for']}"
                assert shown == [gap["start_ns"], gap["duration_ns"], gap["step"], cause, gap["op"], gap["next_op"]]
            [found] = server.rows("search", "found", find="idle")
            longest = max(gaps, key=lambda gap: ("GPU" in gap["device"], gap["duration_ns"]))
            assert server.rows("event", "event", id=found["slowest"])[0]["duration_ns"] == longest["duration_ns"]


@pytest.mark.parametrize("name", GPU_TRACES)
def test_kernels_lead_to_their_launches_and_back(corpus, name):
    with serving(corpus / name) as server:
        roles = {row["label"]: row["role"] for row in server.rows("slices", "labels", buckets=8000)}
        kernels = [row for row in server.rows("slices", "slices", buckets=8000) if roles[row["label"]] == "kernel"]
        for kernel in random.Random(3).sample(kernels, 25):
            launches = [row for row in server.rows("event", "links", id=kernel["id"]) if row["relation"] == "launch"]
            assert launches
            for launch in launches:
                links = server.rows("event", "links", id=launch["id"])
                assert (kernel["id"], "kernel") in [(row["id"], row["relation"]) for row in links]


def test_a_range_holds_at_most_its_length_on_each_thread(corpus):
    window = {"from": 83_300 * US, "to": 84_300 * US}
    with serving(corpus / GPU_TRACES[0]) as server:
        tracks = server.rows("tracks", "tracks")
        covered = collections.defaultdict(set)  # By row: the microseconds in which anything runs.
        for row in server.rows("slices", "slices", buckets=8000, **window):
            if tracks[row["track"]]["role"] not in ("step", "gap"):
                first, end = (
                    max(row["start_ns"], window["from"]),
                    min(row["start_ns"] + row["duration_ns"], window["to"]),
                )
                covered[tracks[row["track"]]["row"]].update(range(first // US, end // US))
        total_ns = sum(column(server.rows("sum", "roles", **window), "time_ns"))
    assert total_ns == pytest.approx(sum(map(len, covered.values())) * US, rel=0.03)


@pytest.mark.parametrize(("first_ns", "train_ns"), [(1000 * US, 5000 * US), (9000 * US, 3500 * US)])
def test_a_first_call_is_drawn_as_set_up_only_if_it_is_slower(tmp_path, first_ns, train_ns):
    """A look is at the end of each call, and stands for the time until halfway to the next."""
    calls, process = Process(), Sampled()
    kind = calls.kind(frame=calls.frame(1))
    for index, ns in enumerate([first_ns] + [1000 * US] * 4):
        calls.call(kind, index, process.now, ns, flags=0 if index else COLD)
        process.spend(ns, process.frame(1), process.context(process.frame(1), "run", identity="train"))
    with serving(write(tmp_path, {**calls.files(), **process.files()})) as server:
        [drawn] = server.rows("search", "roles", find="role:phase name:train")
    assert drawn["time_ns"] == train_ns


def test_the_phases_and_the_stacks_fill_the_run():
    recording = ROOT / "examples/recording"
    phases = {row["phase"]: row["total_ns"] for row in view("phases", recording)["phases"]}
    with serving(recording) as server:
        for phase in ("import", "train"):
            [drawn] = server.rows("search", "roles", find=f"role:phase name:{phase}")
            assert drawn["time_ns"] == pytest.approx(phases[phase], rel=0.1)
        [extent] = server.rows("tracks", "extent")
    assert extent["end_ns"] - extent["start_ns"] == pytest.approx(sum(phases.values()), rel=0.01)
