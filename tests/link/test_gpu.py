"""GPU accounting in each layout of rows. All these traces are synthetic."""

import pytest
from support.cli import assert_export_reads_back, notes, ops, run, view
from support.synthetic import GPU, activity, op, plane, trace, write

LAUNCHES = [op("a", "MatMul", 0, 5000), op("b", "Relu", 6000, 2000, ["a"])]
KERNELS = [("a:MatMul", 10000, 40000), ("a:MatMul", 50000, 10000), ("b:Relu", 60000, 3000)]


def earlier_layout():
    kernels = [activity(*kernel) for kernel in KERNELS]
    copy = [activity("edge_5_x:MEMCPYHtoD", 1000, 4000, label="MEMCPYHtoD 8000 bytes (pinned to device)")]
    streams = {"stream:all": kernels, "stream:13": kernels + copy, "memcpy": copy}
    return trace(rows={GPU: LAUNCHES, **{"/device:GPU:0/" + name: row for name, row in streams.items()}})


def later_layout():
    kernels = [activity(f"{name}#id=1,device={GPU}#::kernel", *times) for name, *times in KERNELS]
    copy = [activity("::MemcpyHtoD", 1000, 4000, label="8000 bytes")]
    context = "/gpu:0 (Model)/context#0/stream#"
    rows = {"/device:GPU:0/stream:all": kernels + copy, context + "1:Kernel": kernels, context + "2:MemcpyHtoD": copy}
    return trace(rows={GPU: LAUNCHES, **rows})


def xspace_layout():
    kernels = [("kernel", start, duration, {"annotation": name}) for name, start, duration in KERNELS]
    copy = [("MemcpyH2D", 1000, 4000, {"memcpy_details": "kind:HtoD size:8000 dest:0 async:1"})]
    lines = {"Stream #1(Compute)": kernels, "Stream #2(MemcpyH2D)": copy, "TensorFlow Ops": kernels}
    host = {"python": [("a:MatMul", 0, 5000, {}), ("b:Relu", 6000, 2000, {})]}
    return plane("/host:CPU", host) + plane("/device:GPU:0", lines)


@pytest.mark.parametrize("layout", [earlier_layout, later_layout, xspace_layout])
def test_each_kernel_and_copy_counts_once(tmp_path, layout):
    path = write(tmp_path, {"synthetic": layout()}) / "synthetic"
    found = {
        name: (row["executions"], row["cpu_ns"], row["gpu_ns"], row["total_ns"]) for name, row in ops(path).items()
    }
    assert found == {"MatMul": (1, 5000, 50000, 50000), "Relu": (1, 2000, 3000, 3000)}
    assert [(row["op"], row["count"]) for row in view("kernels", path)["kernels"]] == [("a", 2), ("b", 1)]
    [copy] = view("transfers", path)["transfers"]
    assert (copy["direction"], copy["count"], copy["size_bytes"]) == ("host-to-device", 1, 8000)
    assert copy["bytes_per_second"] == 2e9
    assert_export_reads_back(path, tmp_path)


def test_without_kernel_rows_gpu_time_is_unknown(tmp_path):
    write(tmp_path, {"synthetic": trace(rows={GPU: LAUNCHES})})
    assert ops(tmp_path)["MatMul"]["gpu_ns"] is None
    assert all("CUPTI" in notes(command, tmp_path) for command in ("report", "ops", "kernels"))


def test_kernels_on_another_clock_are_set_aside_and_counted(tmp_path):
    kernels = [activity("a:MatMul", 10000, 1000), activity("b:Relu", -(10**18), 1000)]
    write(tmp_path, {"synthetic": trace(rows={GPU: LAUNCHES, "/device:GPU:0/stream:all": kernels})})
    assert "1 record had impossible times" in run("steps", tmp_path).stderr
    assert view("steps", tmp_path)["steps"][0]["span_ns"] == 11000
    assert view("info", tmp_path)["inputs"][0]["skipped"] == 1


@pytest.mark.parametrize(("count", "diagnosed"), [(4, False), (300, True)])
def test_autotuning(tmp_path, count, diagnosed):
    kernels = [activity("c:Conv2D", i * 2000, 1000) for i in range(count)]
    write(tmp_path, {"synthetic": trace(rows={GPU: [op("c", "Conv2D", 0, 9000)], "/gpu:0/stream:all": kernels})})
    assert ("TF_CUDNN_USE_AUTOTUNE" in notes("report", tmp_path)) == diagnosed
