"""The answers that real tfprof gave for the corpus."""

import gzip
import json

import pytest
from support.cli import run
from tfprof_answers import events, flags, flat, samples, table

MODELS = ["tf114/mlp", "tf114/cnn", "tf114/lstm", "tf114/cluster"]


def inputs(folder, steps=(0, 1, 2)):
    traces = [str(folder / f"step_{step}.run_metadata.pb") for step in steps]
    return flags({"graph_path": folder / "graph.pb", "op_log_path": folder / "tfprof_log", "run_meta_path": traces})


def forget_later_outputs(rows):
    """For an input such as `x:1`, TensorFlow 2 gives the shape of `x:0`. We give the right one, as 1.14 does."""
    for _, row in rows:
        for node in [row, *row.get("graph_nodes", [])]:
            if node["name"].endswith(("gradients/zeros_like", "WithLogits_grad/mul")):
                del node["input_shapes"]


@pytest.mark.parametrize(("model", "count"), [*((model, 37) for model in MODELS), ("tf2/v1_mlp", 2)])
def test_every_view_answer(corpus, model, count, tmp_path):
    paths = [path for path in sorted((corpus / model / "expected").glob("*.json.gz")) if "timeline" not in path.name]
    cases = {path.name: json.loads(gzip.decompress(path.read_bytes())) for path in paths}
    assert len(cases) == count
    for steps in {tuple(case["steps"]) for case in cases.values()}:
        script = [
            " ".join([case["view"], *flags({**case["options"], "output": f"{output}:outfile={name}.{output}"})])
            for name, case in cases.items()
            for output in ("file", "json")
            if tuple(case["steps"]) == steps
        ]
        run("tfprof", *inputs(corpus / model, steps), input="\n".join(script), cwd=tmp_path)
    for name, case in cases.items():
        ours, theirs = flat(json.loads((tmp_path / f"{name}.json").read_text())), flat(case["result"])
        if model.startswith("tf2"):
            forget_later_outputs(ours + theirs)
        assert ours == theirs, name
        if "text" in case:
            assert table((tmp_path / f"{name}.file").read_text()).split("\n") == table(case["text"]).split("\n"), name


@pytest.mark.parametrize("model", MODELS)
def test_advice_and_exports(corpus, model, tmp_path):
    expected = corpus / model / "expected"
    advice = json.loads((expected / "advise.json").read_text())
    assert json.loads(run("tfprof", "advise", "--output=json", *inputs(corpus / model)).stdout) == advice
    printed = run("tfprof", "advise", *inputs(corpus / model)).stdout
    assert (
        "\n".join(["ExpensiveOperationChecker:", *advice["checkers"]["ExpensiveOperationChecker"]["reports"]])
        in printed
    )

    common = [*inputs(corpus / model), "--step=1", "--max_depth=10000"]
    run("tfprof", "code", *common, "--output=pprof:outfile=code", cwd=tmp_path)
    assert samples((tmp_path / "code").read_bytes()) == samples((expected / "code_step1.pprof.gz").read_bytes())
    run("tfprof", "graph", *common, "--output=timeline:outfile=graph", cwd=tmp_path)
    theirs = gzip.decompress((expected / "graph_step1.timeline.json.gz").read_bytes())
    assert events((tmp_path / "graph_1").read_text()) == events(theirs)


@pytest.mark.parametrize(
    ("model", "words", "caveat"),
    [
        ("mlp", "op", "first step"),
        ("cnn", "op --step=1", "fused ops"),
        ("cluster", "op --step=1 --account_type_regexes=ApplyGradientDescent", "`stepscope transfers`"),
        ("cnn", "scope --select=peak_bytes", "`stepscope memory` has the true peak"),
        ("cnn", "scope --select=bytes", "temporary memory twice"),
        ("mlp", "scope --select=params", "not trained"),
        ("mlp", "scope --select=float_ops", "no FLOPs for some matrix products"),
        ("mlp", "op --account_type_regexes=MatMul,Mat.*", "once for each account regex"),
        ("mlp", "scope --select=params --account_type_regexes=_trainable_variables", None),
        ("mlp", "op --step=1 --account_type_regexes=ApplyAdam", None),
        ("mlp", "op --select=device,output_bytes", None),
    ],
)
def test_one_line_says_where_tfprof_misleads(corpus, model, words, caveat):
    lines = run("tfprof", *words.split(), *inputs(corpus / "tf114" / model)).stderr.splitlines()
    assert [caveat in line for line in lines] == [True] * bool(caveat), lines


def test_text_protos_give_the_same_answer(corpus):
    folder = corpus / "tf114/mlp"

    def ask(ending):
        paths = {"graph_path": folder / f"graph.{ending}", "run_meta_path": folder / f"step_1.run_metadata.{ending}"}
        return run("tfprof", "op", "--max_depth=1000", "--output=json", *flags(paths)).stdout

    assert ask("pbtxt") == ask("pb") and "total_residual_bytes" in ask("pb")


def test_a_checkpoint_marks_its_variables(corpus):
    folder = corpus / "tf114/estimator/model_dir"
    index = sorted(folder.glob("*.index"))[-1]
    words = ["tfprof", "scope", f"--graph_path={folder}/graph.pbtxt", "--output=json"]
    saved = run(*words, f"--checkpoint_path={index.with_suffix('')}", "--account_type_regexes=_checkpoint_variables")
    variables = run(*words, "--account_type_regexes=VariableV2,VarHandleOp")
    assert saved.stdout == variables.stdout and int(json.loads(saved.stdout)["total_parameters"]) > 0
