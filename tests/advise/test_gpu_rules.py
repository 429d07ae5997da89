"""The GPU rules, on other people's traces and on synthetic ones."""

import pytest
from support.cli import view
from support.synthetic import GPU, activity, op, trace, write

MS = 1_000_000


def advice(path):
    return {row["rule"]: row for row in view("advise", path)["advice"]}


@pytest.mark.parametrize(
    ("name", "rule", "applies"),
    [
        ("alexnet.run_metadata.pbtxt", "gpu-idle", False),
        ("alexnet.run_metadata.pbtxt", "data-format", True),
        ("resnet.run_metadata.pbtxt", "gpu-idle", False),
        ("mnist_merged_5_steps.timeline.json", "gpu-idle", True),
        ("mnist_xla.timeline.json", "gpu-idle", True),
        ("two_gpu_matmul.timeline.json", "cpu-fallback", True),
        ("inception_memory.timeline.json", "unfused-batch-norm", True),
        ("inception_memory.timeline.json", "cpu-fallback", False),
    ],
)
def test_public_traces(corpus, name, rule, applies):
    assert (rule in advice(corpus / "public" / f"{name}.gz")) == applies


def test_a_gpu_that_mostly_copies(tmp_path):
    rows = {
        GPU: [op("feed", "Identity", 0, MS), op("net", "MatMul", 61 * MS, MS, ["feed"])],
        "/device:GPU:0/memcpy": [activity("feed:MEMCPYHtoD", MS, 60 * MS, label="MEMCPYHtoD 1000000 bytes")],
        "/device:GPU:0/stream:7": [activity("net:MatMul", 62 * MS, 38 * MS)],
    }
    found = advice(write(tmp_path, {"synthetic": trace(rows=rows)}))
    assert found["gpu-copies"]["speedup"] == pytest.approx(100 / (100 - 0.9 * 60)) and "gpu-idle" not in found
