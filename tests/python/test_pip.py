"""The package as pip makes it. One build serves all: sources go into a repository, and its URL gives a wheel."""

import json
import re
import sys
import tarfile
import zipfile

import pytest
from support.cli import PROGRAMS, ROOT, execute
from support.traces import CONV, CONV_TYPES

pytestmark = pytest.mark.packaging
PIP = ["-m", "pip", "--isolated", "--disable-pip-version-check", "--no-cache-dir"]


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pip")
    program = "import build_backend, sys; print(build_backend.build_sdist(sys.argv[1]))"
    name = execute(sys.executable, "-c", program, folder, cwd=ROOT / "scripts").stdout.strip()
    with tarfile.open(folder / name) as archive:
        archive.extractall(folder)
    sources = folder / name.replace(".tar.gz", "")
    for words in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Sources"]):
        execute("git", "-c", "user.name=Test", "-c", "user.email=test@localhost", *words, cwd=sources)
    execute(sys.executable, *PIP, "wheel", "--no-index", "-w", folder / "wheels", "git+" + sources.as_uri())
    [built] = (folder / "wheels").iterdir()
    return built


def run_installed(python, wheel, folder, program, *arguments):
    execute(python, *PIP, "install", "--no-index", "--target", folder / "site-packages", wheel)
    changes = {"PYTHONPATH": folder / "site-packages", "STEPSCOPE_LIBRARY": None}
    return execute(python, "-c", program, *arguments, cwd=PROGRAMS, env=changes)


def test_the_wheel_reads_profiles_without_tensorflow(wheel, tmp_path):
    program = "import json, stepscope, sys; print(json.dumps(stepscope.open(sys.argv[1]).ops()))"
    rows = json.loads(run_installed(sys.executable, wheel, tmp_path, program, CONV).stdout)
    assert {row["name"]: (row["executions"], row["total_ns"]) for row in rows} == CONV_TYPES


def test_the_wheel_records_on_python_36(wheel, tf_on_python36, tmp_path):
    program = (
        "import stepscope, sys; from common import started_session; session, loss, train = started_session()\n"
        "with stepscope.record(sys.argv[1]) as profile: session.run(train)\n"
        "print({row['name']: row['executions'] for row in profile.ops()}['ApplyGradientDescent'])"
    )
    done = run_installed(tf_on_python36, wheel, tmp_path, program, tmp_path / "out")
    assert done.stdout == "4\n"  # Two layers, each with a kernel and a bias.
    assert "Profiler session started" not in done.stderr  # The wheel has the recorder's native part too.


@pytest.fixture
def release_library(wheel, tmp_path):
    """The one under test may be sanitized, and then the linker keeps the program's code in it too."""
    with zipfile.ZipFile(wheel) as archive:
        return archive.extract("stepscope/lib/libstepscope.so.0", tmp_path)


def test_the_library_cannot_exit_print_or_change_the_process(release_library):
    used = set(re.findall(r" U (\w+)", execute("nm", "-D", release_library).stdout))
    forbidden = "exit _exit abort __assert_fail stdout stderr printf __printf_chk puts perror setlocale sigaction chdir"
    assert "malloc" in used and used.intersection(forbidden.split()) == set()


def test_the_library_has_no_global_variables(release_library):
    table = execute("objdump", "-t", release_library).stdout
    writable = re.findall(r" \.t?(?:data|bss)\t\S+ +(?:\.hidden )?(\w\S*)", table)
    assert "__dso_handle" in writable
    assert [name for name in writable if not name.startswith(("__", "completed."))] == []  # Those are the compiler's.
