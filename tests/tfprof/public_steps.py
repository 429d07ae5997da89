"""Asks `stepscope tfprof` and tfprof's C++ core the same random questions about a public trace from a GPU.

usage: public_steps.py STEPSCOPE PUBLIC_FOLDER SCRATCH QUESTIONS SEED NAME...
"""

import gzip
import json
import random
import subprocess
import sys
from pathlib import Path

import stepscope
import tensorflow as tf
from google.protobuf import json_format, text_format
from random_questions import as_dict, assert_same, draw_question, everything, names_in, read_output
from tensorflow.core.profiler.tfprof_log_pb2 import ProfileProto
from tensorflow.python import pywrap_tensorflow as core
from tensorflow.python.client import timeline
from tensorflow.python.profiler import model_analyzer
from tfprof_answers import events, flags, flat


def unpack(path):
    return gzip.decompress(path.read_bytes())


def compare_timelines(step_stats):
    traces = [
        one.Timeline(step_stats).generate_chrome_trace_format(True, True) for one in (stepscope.timeline, timeline)
    ]
    assert_same(*map(events, traces), "Timeline")


def load(public, name, scratch):
    """Gives tfprof the input. Returns our flags for it, its steps and whether it has stacks."""
    if ".profile_" in name:
        (scratch / "profile").write_bytes(unpack(public / name))
        core.ProfilerFromFile(str(scratch / "profile").encode())
        return {"profile_path": public / name}, list(ProfileProto.FromString(unpack(public / name)).steps), True
    paths = {"run_meta_path": public / name, "graph_path": scratch / "graph"}
    graph, log = tf.GraphDef(), b""
    if name.startswith("tfprof_testdata"):
        paths.update(
            graph_path=public / "tfprof_testdata.graph.pbtxt.gz", op_log_path=public / "tfprof_testdata.tfprof_log.gz"
        )
        trace, log = tf.RunMetadata.FromString(unpack(public / name)), unpack(paths["op_log_path"])
        text_format.Parse(unpack(paths["graph_path"]), graph)
    else:
        parser, text = (json_format, json.loads) if ".json" in name else (text_format, bytes.decode)
        trace = parser.Parse(text(unpack(public / name)), tf.RunMetadata())  # The JSON is inside a JSON string.
        # These come with no graph, so one is made from the labels: "name = Type(input, input)".
        labels = {record.timeline_label for row in trace.step_stats.dev_stats for record in row.node_stats}
        calls = [label.rsplit("] ", 1)[-1].rstrip(")").replace("(", " = ").split(" = ") for label in sorted(labels)]
        for node, op, inputs in (call for call in calls if len(call) == 3 and not call[0].startswith("_")):
            graph.node.add(name=node, op=op, input=inputs.split(", ") if inputs else [])
        paths["graph_path"].write_bytes(graph.SerializeToString())
    core.NewProfiler(graph.SerializeToString(), log)
    core.AddStep(0, b"", trace.SerializeToString(), b"")
    if not name.startswith("resnet"):  # TensorFlow takes seconds to draw it.
        compare_timelines(trace.step_stats)
    return paths, [0], False


def ask_tensorflow(view, options):
    result = tf.profiler.MultiGraphNodeProto if view in ("op", "code") else tf.profiler.GraphNodeProto
    return result.FromString(core.Profile(view.encode(), model_analyzer._build_options(options).SerializeToString()))


def compare(program, public, name, scratch, count, rng):
    paths, steps, has_stacks = load(public, name, scratch)
    names = {
        view: names_in(ask_tensorflow(view, everything())) for view in ["op", "scope", "graph"] + ["code"] * has_stacks
    }
    types = names["op"] + ["/job:localhost/replica:0/task:0/device:gpu:0"] * 9
    questions = [draw_question(rng, names, types, steps) for _ in range(count)]
    questions.append(("graph", "timeline", everything(step=steps[0])))
    script = [
        " ".join([view, *flags({**options, "output": f"{kind}:outfile={i}.{kind}"})])
        for i, (view, output, options) in enumerate(questions)
        for kind in (output, "json")
    ]
    script = "\n".join([*script, "advise --output=json:outfile=advice"]).encode()
    subprocess.run([program, "tfprof", *flags(paths)], input=script, cwd=scratch, check=True)
    rows = 0
    for i, question in enumerate(questions):
        view, output, options = question
        theirs = flat(as_dict(ask_tensorflow(view, {**options, "output": f"{output}:outfile={scratch}/theirs"})))
        assert_same(flat(json.loads((scratch / f"{i}.json").read_text())), theirs, question)
        assert_same(*(read_output(scratch / file, output, options) for file in (f"{i}.{output}", "theirs")), question)
        rows += len(theirs)
    checkers = model_analyzer._build_advisor_options(model_analyzer.ALL_ADVICE).SerializeToString()
    advice = as_dict(tf.profiler.AdviceProto.FromString(core.Profile(b"advise", checkers)))
    assert_same([json.loads((scratch / "advice").read_text())], [advice], "advise")
    core.DeleteProfiler()
    return rows


def main(program, public, scratch, count, seed, *names):
    rows = {}
    for name in names:
        print(name, file=sys.stderr)
        rows[name] = compare(program, Path(public), name, Path(scratch), int(count), random.Random(int(seed)))
    Path(scratch, "compared.json").write_text(json.dumps(rows))


if __name__ == "__main__":
    main(*sys.argv[1:])
