"""The viewer and the exports of a job whose clocks disagree."""

from support.cli import column, run, view
from support.jobs import MS, server_job, stragglers, task
from support.server import serving
from support.synthetic import write


def test_the_timeline_has_every_task_on_one_clock(tmp_path):
    write(tmp_path, server_job([10 * MS, 40 * MS], skews=[5000 * MS, -5000 * MS]))
    with serving(tmp_path) as server:
        groups = " ".join(column(server.rows("tracks", "tracks"), "group"))
        assert "worker 0" in groups and "worker 1" in groups and "parameter server 0" in groups
        assert max(column(server.json("/api/steps")["steps"], "start_ns")) < 240 * MS
        assert stragglers(server.json("/api/workers")) == [task(1)]


def test_an_export_keeps_the_workers(tmp_path):
    job = write(tmp_path / "job", server_job([10 * MS, 40 * MS], skews=[0, 50 * MS]))
    run("export", "--to", "chrome", "-o", tmp_path / "export.json", job)
    original, copy = (view("workers", path) for path in (job, tmp_path / "export.json"))
    for table in ("workers", "slow_ops", "servers", "traffic"):
        assert copy[table] == original[table]
    assert column(copy["clocks"], "offset_ns") == [0, 0, 0]
