"""Traces that several test files share, and what is known of them."""

import json

from .cli import FIXTURES
from .synthetic import op, trace, write

CONV = FIXTURES / "conv"
# By type, as TensorFlow's own classes read that trace: the number of runs, and their nanoseconds.
CONV_TYPES = {
    kind: (runs, ns)
    for kind, (runs, ns, *_) in json.loads(CONV.with_suffix(".expected.json").read_text())["types"].items()
}
ODD_NAMES = ["=cmd|' /C calc'!A0", 'a,"b"\nc', "\x1b]0;title\x07", "'); DROP TABLE nodes; --", "bad\ufffdend"]


def write_odd_names(folder):
    """One op after another for each of ODD_NAMES. The last has a byte that is not UTF-8."""
    names = [name.encode().replace("\ufffd".encode(), b"\xff") for name in ODD_NAMES]
    return write(folder, {"step": trace(*[op(name, "Add", 9000 * i, 5000 - i) for i, name in enumerate(names)])})
