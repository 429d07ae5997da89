"""Runs what the README and the docs tell a user to type, page by page, among stand-ins for that user's files."""

import contextlib
import gzip
import os
import re
import shlex
import shutil
import sys
from pathlib import Path

import pytest
from support.cli import FIXTURES, PROGRAMS, ROOT, STEPSCOPE, execute
from support.jobs import mpirun
from support.server import serving

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
# A synopsis; what .ci/run and tests/api do themselves; and servers of other tools, which tests/export asks.
NOT_RUN = r".*\[(OPTIONS|-o DIR)\]|scripts/|sudo apt |cmake |cc |TF_CONFIG=\.\.\.|pprof -http|tensorboard "
SMALLER = {
    "tune -o": "tune --budget 40 -o",
    "INPUT...": "my-recording",
    "in 1 2 3 4 5": "in 1",
    "-n 8": "-n 2",
    "--sweep": "--sweep --steps 5",
}
SAVE_MODEL = """
import numpy as np, tensorflow as tf
image = tf.placeholder(tf.float32, [None, 4])
tf.saved_model.simple_save(tf.Session(), "saved_model", {"image": image}, {"score": tf.tanh(image)})
tf.keras.Sequential([tf.keras.layers.Dense(2, input_shape=[4])]).save("model.h5")
np.save("batch.npy", np.ones((32, 4), np.float32))
"""


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def commands(page):
    found = []
    for language, text in re.findall(r"^```(sh|console)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        pattern = r"^\$ (.+)" if language == "console" else r"^(for (?s:.*?)^done|.+)"
        found += [command.split("  #")[0].strip() for command in re.findall(pattern, text, re.MULTILINE)]
    return [command for command in found if not re.match(NOT_RUN, command)]


def furnish(folder, text):
    """Makes the files that `text` reads and does not make."""
    (folder / "examples").symlink_to(ROOT / "examples")
    (folder / "build").symlink_to(Path(STEPSCOPE).parent)
    for name in ("my-recording", "after-the-fix", "before", "after"):
        if f"-o {name}" not in text:
            shutil.copytree(ROOT / "examples/recording", folder / name)
    if "my-recording.zip" in text:
        shutil.make_archive(folder / "my-recording", "zip", folder, "my-recording")
    for name in ("train.py", "old.py", "new.py"):
        (folder / name).write_text((PROGRAMS / "tiny.py").read_text().replace("int(sys.argv[1])", "60"))
    for name, fixture in (("profile_100", "profile.pb.gz"), ("graph.pbtxt", "graph.pbtxt.gz")):
        (folder / name).write_bytes(gzip.decompress((FIXTURES / "formats" / fixture).read_bytes()))
    for name in ("step_1.pb", "step_2.pb"):
        shutil.copy(FIXTURES / "conv/step_1.run_metadata.pb", folder / name)


@pytest.mark.parametrize("page", [page for page in PAGES if commands(page)], ids=lambda page: page.name)
def test_the_commands_work(page, tf, consumers, tmp_path, monkeypatch):
    text = "\n".join(commands(page))
    furnish(tmp_path, text)
    monkeypatch.chdir(tmp_path)
    if "saved_model" in text:
        execute(tf, "-c", SAVE_MODEL)
    path = os.pathsep.join(
        str(part) for part in (Path(STEPSCOPE).parent, Path(tf).parent, consumers, os.environ["PATH"])
    )
    env = {"PATH": path, "CONDA_PREFIX": None, "VIRTUAL_ENV": None}
    with contextlib.ExitStack() as servers:
        for command in commands(page):
            for large, small in SMALLER.items():
                command = command.replace(large, small)
            command = command.removeprefix("ssh host ")  # The other machine is this one.
            viewed = re.match(r"(?:build/)?stepscope view (.*)", command)
            if viewed:
                server = servers.enter_context(serving(*viewed[1].split()))
                assert server.json("/api/ops")["ops"]
            elif "curl" in command:
                command = command.replace("8700", str(server.port)) + " --fail --noproxy 127.0.0.1"
                assert "examples/mlp.py" in execute("sh", "-c", command, env={"TOKEN": server.token}).stdout
            elif command.startswith("mpirun"):
                mpirun(*command.split()[1:], env=env)
            else:
                done = execute("sh", "-ec", command, env=env, input="help\n", status=None)
                is_slower = "--fail-over" in command and done.stdout.count("slower")
                assert done.returncode == 0 or is_slower, (command, done.stderr)
                assert done.stdout or done.stderr, command


def example_outputs():
    """Each command on the built-in recording whose output a page shows. The tutorial calls that recording `mlp`."""
    for page in PAGES:
        for block in blocks(page, "console"):
            command, *shown = block.splitlines()
            words = [{"mlp": "--example"}.get(word, word) for word in shlex.split(command)[2:]]
            if "--example" in words:
                yield pytest.param(words, shown, id=f"{page.name}-{words[0]}")


@pytest.mark.parametrize(("words", "shown"), list(example_outputs()))
def test_the_output_shown_is_real(words, shown):
    printed = execute(STEPSCOPE, *words).stdout.splitlines()
    assert shown and [line for line in shown if line not in printed] == []


def test_the_python_example_works(tmp_path, package_env, monkeypatch):
    furnish(tmp_path, "")
    monkeypatch.chdir(tmp_path)
    example = blocks(ROOT / "docs/api.md", "python")[0]
    assert "examples/mlp.py" in execute(sys.executable, "-c", example + "assert gain > 1", env=package_env).stdout
    assert (tmp_path / "step3.json").exists()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings], target


def test_the_generated_parts_are_up_to_date():
    execute(sys.executable, ROOT / "scripts/generate_docs.py", STEPSCOPE, "--check")
    assert "| `duration_ns` |" in (ROOT / "docs/sql.md").read_text()
    assert "| `hot-op` | One line" in (ROOT / "docs/advice.md").read_text()
