"""Draws questions for tfprof, and compares two answers to one. It runs under TensorFlow's Python."""

import re

from google.protobuf import json_format
from google.protobuf.pyext import _message
from tfprof_answers import events, samples, table

# Otherwise TensorFlow cannot parse its own answers if they are more than 100 deep.
_message.SetAllowOversizeProtos(True)

FIGURES = ["bytes", "peak_bytes", "residual_bytes", "output_bytes", "micros", "accelerator_micros", "cpu_micros"]
FIGURES += ["params", "float_ops"]
COLUMNS = [*FIGURES, "occurrence", "device", "op_types", "input_shapes"]
OUTPUTS = {"op": [], "scope": ["timeline"], "graph": ["timeline"], "code": ["timeline", "pprof"]}


def draw_regexes(rng, texts):
    def draw():
        text = rng.choice(texts)
        words = re.findall(r"[A-Za-z0-9_]+", text)
        exact = re.sub(r"[^A-Za-z0-9_/]", ".", text)
        return rng.choice([exact, f".*{rng.choice(words)}.*", f"{words[0]}.*", f".*{words[-1]}", "[a-m].*", ".*[^0-9]"])

    return [draw() for _ in range(rng.randint(1, 3))]


def draw_question(rng, names, types, steps):
    """`names` has those of the rows, by view. Returns a view, an output and the other options."""
    view = rng.choice(sorted(names))
    output = rng.choice(["file"] * 4 + OUTPUTS[view])
    options = {
        "max_depth": rng.choice([0, 1, 2, 3, 5, 10, 30, 10000, 10000, 10000]),
        "step": rng.choice(steps if output == "timeline" and view == "graph" else [-1, *steps]),
        "order_by": rng.choice(["name", "occurrence", *FIGURES]),
        "select": [rng.choice(FIGURES)] if output == "pprof" else rng.sample(COLUMNS, rng.choice([1, 1, 2, 4, 13])),
        "account_displayed_op_only": rng.random() < 0.4,
        "account_type_regexes": draw_regexes(rng, types) if rng.random() < 0.4 else [".*"],
    }
    for name, usual in (("start", [".*"]), ("show", [".*"]), ("trim", []), ("hide", [])):
        options[f"{name}_name_regexes"] = draw_regexes(rng, names[view]) if rng.random() < 0.25 else usual
    for figure in [*FIGURES, "occurrence"]:
        options[f"min_{figure}"] = rng.choice([1, 1, 2, 10, 300]) if rng.random() < 0.07 else 0
    if view == "code":  # TensorFlow crashes if the root is cut off.
        options["max_depth"] = max(options["max_depth"], 1)
        trims = options["trim_name_regexes"]
        options["trim_name_regexes"] = [regex for regex in trims if not re.fullmatch(regex, "_TFProfRoot")]
    return view, output, options


def as_dict(proto):
    return json_format.MessageToDict(proto, preserving_proto_field_name=True)


def everything(**changes):
    options = {"max_depth": 10000, "step": -1, "order_by": "name", "select": ["micros"], "output": "none"}
    return {**options, **{f"{name}_regexes": [".*"] for name in ("account_type", "start_name", "show_name")}, **changes}


def names_in(tree):
    rows = [tree]
    for row in rows:
        rows.extend(row.children)
    return [row.name for row in rows]


def read_output(path, output, options):
    """Also removes the file, so that it cannot pass for the next answer."""
    path = path.with_name(f"{path.name}_{options['step']}") if output == "timeline" else path
    data = path.read_bytes()
    path.unlink()
    if output == "pprof":
        return samples(data)[1]
    return events(data) if output == "timeline" else table(data.decode()).split("\n")


def assert_same(ours, theirs, question):
    """Of two lists, with the first difference in the message."""
    for one, other in zip([*ours, None], [*theirs, None]):
        assert one == other, f"{question}\n  ours: {str(one)[:1500]}\ntheirs: {str(other)[:1500]}"
