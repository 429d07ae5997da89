"""Everything that a program can be written against. A release only ever adds to it.

After an addition, run this with UPDATE_SURFACE=1, and commit surface.txt.
"""

import os
import re
import sys
from pathlib import Path

from support.cli import ROOT, execute, run, view
from support.jobs import MS, server_job
from support.synthetic import node, write

SNAPSHOT = Path(__file__).with_name("surface.txt")
PYTHON = """
import inspect, stepscope
for owner in (stepscope, stepscope.Profile, stepscope.Rows):
    for name in getattr(owner, "__all__", None) or [name for name in vars(owner) if not name.startswith("_")]:
        member = getattr(owner, name)
        for parameter in inspect.signature(member).parameters.values() if inspect.isfunction(member) else []:
            print(owner.__name__ + "." + name, parameter.replace(annotation=parameter.empty))
        print(owner.__name__ + "." + name)
"""


def commands_and_options():
    listing = run("--help").stdout.split("Commands\n")[1].split("\n\n")[0]
    for command in re.findall(r"^  (\w+) ", listing, re.MULTILINE):
        flags = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", run(command, "--help").stdout, re.MULTILINE)
        yield f"command {command}:", sorted(filter(None, sum(flags, ())))


def columns(scratch):
    """Those of a view are its JSON keys, on the command line and at /api/, as well as SQL's columns."""
    query = "SELECT table_name, group_concat(column_name || '/' || lower(type), ' ') AS c FROM columns GROUP BY 1"
    for row in view("sql", query, "--example")["rows"]:
        yield f"table {row['table_name']}:", sorted(row["c"].split())
    example = ROOT / "examples/recording"
    uncountable = node("x", "Placeholder", dims=[2, 2]) + node("y", "Svd", ["x"])
    questions = {
        "diff": ["diff", example, example],
        "export": ["export", "--to", "pprof", "-o", scratch / "out", example],
        "job-report": ["report", write(scratch / "job", server_job([10 * MS, 40 * MS]))],
        "model-ops": ["ops", write(scratch / "model", {"graph.pb": uncountable})],
    }
    for label, words in questions.items():
        for name, rows in view(*words).items():
            if name != "notes" and rows:
                yield f"json {label} {name}:", sorted(rows if isinstance(rows, dict) else rows[0])


def c_declarations():
    header = re.sub(r"/\*.*?\*/", "", (ROOT / "include/stepscope.h").read_text(), flags=re.DOTALL)
    for found in re.findall(r"^(?:SS_API [^;]+|typedef \w+ \{[^}]+\} \w+);", header, re.MULTILINE):
        yield "c " + " ".join(found.split()), []


def test_the_public_surface(tmp_path, package_env):
    groups = [*commands_and_options(), *columns(tmp_path), *c_declarations()]
    lines = [" ".join([name, *members]) for name, members in groups]
    lines += [f"python {line}" for line in execute(sys.executable, "-c", PYTHON, env=package_env).stdout.splitlines()]

    def promises(text):
        parts = (line.partition(": ") for line in text)
        return {(name, member) for name, _, members in parts for member in ["", *members.split()]}

    assert promises(SNAPSHOT.read_text().splitlines()) - promises(lines) == set(), "these were promised"
    if os.environ.get("UPDATE_SURFACE"):
        SNAPSHOT.write_text("\n".join(lines) + "\n")
    assert promises(lines) - promises(SNAPSHOT.read_text().splitlines()) == set(), "these are new"
