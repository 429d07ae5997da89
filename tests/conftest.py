import json
import os
import shutil
import signal
import sys
import tarfile
import textwrap
from pathlib import Path

import pytest

sys.path[:0] = [str(Path(__file__).parent), str(Path(__file__).parents[1] / "python")]
pytest.register_assert_rewrite("support.cli")

from support.cli import FIXTURES, ROOT, STEPSCOPE, execute  # noqa: E402

TENSORFLOWS = {"tf", "tf110", "tf_on_python36", "tf24", "tf215", "tf2", "tf2_library", "either_library"}
PRELUDE = """
import json, sys, warnings, stepscope
def show(value): print(json.dumps(value))
def failure(action, *arguments, **options):
    try:
        action(*arguments, **options)
    except Exception as error:
        return type(error).__name__ + ": " + str(error)
"""

# A shell's background job ignores Ctrl-C, and so would every program that the tests send it to.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if TENSORFLOWS & set(item.fixturenames):
            item.add_marker("tensorflow")
        if "packages" in item.fixturenames:  # Whichever of these runs first builds them, which takes minutes.
            item.add_marker("long")


def need(path, reason):
    if path and os.path.exists(path):
        return path
    (pytest.fail if os.environ.get("STEPSCOPE_NO_SKIPS") else pytest.skip)(reason)


@pytest.fixture(scope="session")
def tf():
    return need(os.environ.get("STEPSCOPE_TF_PYTHON"), "needs real TensorFlow 1.14 (micromamba, mamba or conda)")


@pytest.fixture(scope="session")
def tf2():
    return need(os.environ.get("STEPSCOPE_TF2_PYTHON"), "needs real TensorFlow 2.19 (micromamba, mamba or conda)")


@pytest.fixture(scope="session")
def tf110():
    return need(os.environ.get("STEPSCOPE_TF110_PYTHON"), "needs TensorFlow 1.10 (scripts/test --all)")


@pytest.fixture(scope="session")
def tf24():
    return need(os.environ.get("STEPSCOPE_TF24_PYTHON"), "needs TensorFlow 2.4 (scripts/test --all)")


@pytest.fixture(scope="session")
def tf215():
    """The last with Keras 2."""
    return need(os.environ.get("STEPSCOPE_TF215_PYTHON"), "needs TensorFlow 2.15 (scripts/test --all)")


@pytest.fixture(scope="session")
def tf_on_python36():
    """TensorFlow 1.14, with standalone Keras beside it."""
    return need(os.environ.get("STEPSCOPE_TF_PYTHON36"), "needs Python 3.6 (scripts/test --all)")


@pytest.fixture(scope="session")
def python27():
    return need(os.environ.get("STEPSCOPE_PYTHON27"), "needs Python 2.7 (scripts/test --all)")


@pytest.fixture(scope="session")
def gdb():
    yama = Path("/proc/sys/kernel/yama/ptrace_scope")
    may_trace = not yama.exists() or int(yama.read_text()) <= (2 if os.geteuid() == 0 else 0)
    return need(may_trace and shutil.which("gdb"), "needs gdb, and the right to trace processes")


@pytest.fixture(scope="session")
def corpus():
    return need(ROOT.parent / "shared" / "corpus", "needs the corpus of real traces in ../shared")


@pytest.fixture(scope="session")
def consumers():
    """The folder of other tools that read our exports."""
    return Path(need(os.environ.get("STEPSCOPE_CONSUMERS"), "needs pprof and Chrome's parser (scripts/test --all)"))


@pytest.fixture(scope="session")
def playwright():
    """The viewer's folder, with the tools that drive a browser."""
    need(ROOT / "viewer/node_modules/@playwright/test", "needs Playwright and Chromium (scripts/test --all)")
    return ROOT / "viewer"


@pytest.fixture(scope="session")
def library():
    """The shared library of the build under test."""
    return Path(STEPSCOPE).with_name("libstepscope.so")


@pytest.fixture(scope="session")
def sanitizer_runtime(library):
    """The path of the AddressSanitizer that the library needs, or None."""
    linked = (line.split() for line in execute("ldd", library).stdout.splitlines())
    return next((words[2] for words in linked if "asan" in words[0]), None)


@pytest.fixture(scope="session")
def package_env(library, sanitizer_runtime):
    """With it as the `env` of `execute`, any Python imports `stepscope` over the build under test."""
    changes = {"PYTHONPATH": library.parent / "python-path", "STEPSCOPE_LIBRARY": library}
    if sanitizer_runtime:
        # Python never frees all that it has, and TensorFlow mixes new with free.
        checks = "exitcode=99:detect_leaks=0:alloc_dealloc_mismatch=0:new_delete_type_mismatch=0:malloc_context_size=0"
        changes.update(LD_PRELOAD=sanitizer_runtime, ASAN_OPTIONS=checks)
    return changes


@pytest.fixture
def script(package_env):
    """Runs Python that has imported `stepscope`, and gives the values that it passes to `show`."""

    def shown(text, *arguments, python=sys.executable):
        done = execute(python, "-c", PRELUDE + textwrap.dedent(text), *arguments, env=package_env)
        return [json.loads(line) for line in done.stdout.splitlines()]

    return shown


@pytest.fixture(scope="session")
def thread_counter(tmp_path_factory):
    """A library to preload. See its source."""
    built = tmp_path_factory.mktemp("counter") / "count_threads.so"
    execute("cc", "-D_GNU_SOURCE", "-shared", "-fPIC", "-o", built, ROOT / "tests/support/count_threads.c")
    return built


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    """Recordings of examples/gallery, a folder for each program and each repaired twin."""
    folder = tmp_path_factory.mktemp("gallery")
    for path in (FIXTURES / "gallery").rglob("*.tar.xz"):
        with tarfile.open(path) as archive:
            archive.extractall(folder)
    return folder
