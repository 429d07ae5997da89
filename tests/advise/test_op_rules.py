"""The rules about ops, on steps that the gallery does not have."""

import json
import re
from pathlib import Path

import pytest
from support.cli import ROOT, column, execute, view
from support.machine import manifest
from support.recordings import Process
from support.sampled import Sampled
from support.synthetic import op, trace, write

MS = 1_000_000
SQUARE = [1000, 1000]


def advise(folder, *ops, limits=True, **facts):
    """Thirty calls. Each of `ops` is a name, a type, milliseconds, inputs and a shape, and they run in turn."""
    process, sampled = Process(**facts), Sampled()
    kind = process.kind(frame=process.frame(5))
    wall = round(sum(one[2] for one in ops) * MS)
    for index in range(30):
        records, now = [], index * wall
        for name, type_name, milliseconds, inputs, shape in ops:
            records.append(op(name, type_name, now, round(milliseconds * MS), inputs, [shape]))
            now += round(milliseconds * MS)
        process.call(kind, index, index * wall, wall, wall if index else -1, step=index % 10 == 5 and trace(*records))
    line = sampled.frame(5)
    sampled.spend(30 * wall, line, sampled.context(line, identity="train"), count=30)
    return view("advise", write(folder, {**process.files(), **sampled.files(), **(manifest() if limits else {})}))


def fed(shape, name="x"):
    return name, "_Arg", 0.001, [], shape


def product(milliseconds, *inputs):
    return "p", "MatMul", milliseconds, inputs or ["x", "x"], SQUARE


def test_a_product_near_the_limit_is_healthy_only_if_the_limit_is_known(tmp_path):
    known, unknown = (advise(tmp_path / str(i), fed(SQUARE), product(50), limits=i == 0) for i in range(2))
    assert (known["summary"]["verdict"], known["advice"]) == ("healthy", [])
    assert unknown["summary"]["verdict"] == "unknown" and "limits" in unknown["summary"]["headline"]


def test_a_product_far_from_the_limit_can_at_best_reach_it(tmp_path):
    [finding] = advise(tmp_path, fed(SQUARE), product(1000))["advice"]
    assert (finding["rule"], finding["severity"], finding["at_most"]) == ("hot-op", "high", True)
    assert finding["speedup"] == pytest.approx(1000 / 10, rel=0.02)


def test_a_first_convolution_is_slow_by_nature(tmp_path):
    layer = ("c", "Conv2D", 20, ["x", "w"], [64, 26, 26, 8])
    assert advise(tmp_path, fed([64, 28, 28, 1]), fed([3, 3, 1, 8], "w"), layer)["summary"]["verdict"] == "healthy"


def test_ops_that_cannot_be_checked_are_not_healthy(tmp_path):
    others = [(name, name, 15, [before], [9]) for before, name in (("p", "Svd"), ("Svd", "Qr"), ("Qr", "Lu"))]
    assert advise(tmp_path, fed(SQUARE), product(50), *others)["summary"]["verdict"] == "unknown"


CAUSES = {
    "tf.linalg.solve": [("i", "MatrixInverse", 80, ["x"], SQUARE), product(20, "i", "x")],
    "Scale by the vector": [("d", "Diag", 1, ["x"], SQUARE), product(50, "d", "x")],
    "matching rows": [product(50), ("d", "DiagPart", 1, ["p"], [1000])],
    "tf.tensordot": [("t", "Tile", 70, ["x"], SQUARE), product(30, "x", "t")],
    "one layout": [("t", "Transpose", 50, ["x"], SQUARE)],
    "Turn the text": [("s", "StringToNumber", 50, ["x"], [9])],
    "join them once": [("c", "ConcatV2", 50, ["x"], SQUARE), ("n", "NextIteration", 0.01, ["c"], SQUARE)],
    "Compute the result once": [
        ("v", "VariableV2", 0.001, [], SQUARE),
        ("e", "Exp", 50, ["v"], SQUARE),
        product(30, "x", "e"),
    ],
}


@pytest.mark.parametrize("fix", CAUSES)
def test_a_known_cause_has_its_own_fix(tmp_path, fix):
    first = advise(tmp_path, fed(SQUARE), *CAUSES[fix])["advice"][0]
    assert (first["rule"], first["severity"]) == ("hot-op", "high") and fix in first["fix"]


def test_reading_a_weight_matrix_is_no_temporary(tmp_path):
    read = ("w", "ReadVariableOp", 0.01, ["handle"], SQUARE)
    assert advise(tmp_path, fed(SQUARE), fed([], "handle"), read, product(50, "x", "w"))["advice"] == []


def test_a_handwritten_update_of_a_whole_table(tmp_path):
    dense = ("mul/y", "UnsortedSegmentSum", 20, ["x"], SQUARE)
    found = advise(tmp_path, fed([10, 1000]), dense, ("assign", "Assign", 20, ["v", "mul/y"], SQUARE))
    assert column(found["advice"], "rule") == ["dense-gradient"]


@pytest.mark.parametrize(
    ("facts", "is_found"),
    [
        ({"tensorflow": "2.19.0"}, True),
        ({"tensorflow": "2.19.0", "keras": "3.9.0"}, False),
        ({"tensorflow": "1.14.0"}, False),
    ],
)
def test_a_batch_norm_is_fused_only_where_that_is_faster(tmp_path, facts, is_found):
    scale = ("batch_normalization/batchnorm/mul", "Mul", 50, ["x"], [8, 32, 32, 16])
    found = advise(tmp_path, fed([8, 32, 32, 16]), scale, **facts)
    assert column(found["advice"], "rule") == ["unfused-batch-norm"] * is_found


@pytest.mark.tensorflow
@pytest.mark.parametrize("version", ["tf", "tf2"])
def test_the_code_of_each_finding_s_own_fix_runs(request, version, tmp_path):
    files = "op_causes chosen_ops rules/hot_op rules/tiny_ops rules/big_temporary rules/dense_gradient rules/layers"
    source = "".join((ROOT / f"src/advise/{name}.c").read_text() for name in files.split())
    texts = re.findall(r'"([^"\n]*)"', re.sub(r'"\s+"', "", source))
    others = r"contrib|tf\.layers|tf\.train|fused=" if version == "tf2" else "jit_compile"
    codes = {
        code for text in texts for code in re.findall(r"`([^`]+)`", text) if not re.search(f"stepscope|{others}", code)
    }
    spelled = [code.replace("{v1}", "tf.compat.v1.").replace("{keras}", "tf.keras") for code in sorted(codes)]
    pieces = [("ops", "function" if version == "tf2" else "keras", code) for code in spelled]
    runner = Path(__file__).with_name("run_fixes.py")
    done = execute(request.getfixturevalue(version), runner, input=json.dumps(pieces), cwd=tmp_path)
    assert len(pieces) > 25 and [line for line in done.stdout.splitlines() if line.startswith("FAILED")] == []


def test_a_jacobian_is_a_fault_only_if_its_diagonal_alone_is_used(tmp_path):
    jacobian = ("gradient_tape/p/pfor/MatMul", "MatMul", 50, ["x", "x"], SQUARE)
    for reader, count in (("MatrixDiagPartV3", 1), ("Sum", 0)):
        found = advise(tmp_path / reader, fed(SQUARE), jacobian, ("r", reader, 0.01, [jacobian[0]], [1000]))["advice"]
        assert sum("Jacobian" in row["evidence"] and row["severity"] == "high" for row in found) == count


def test_slices_near_the_speed_of_memory_are_no_fault_and_not_healthy(tmp_path):
    slices = [(f"s{i}", "StridedSlice", 1, [f"s{i - 1}" if i else "x"], [999, 999]) for i in range(4)]
    found = advise(tmp_path, fed(SQUARE), *slices)
    assert found["summary"]["verdict"] == "unknown" and set(column(found["advice"], "severity")) <= {"low"}
