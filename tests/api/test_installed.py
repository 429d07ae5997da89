"""libstepscope as a C programmer gets it."""

import re

import pytest
from support.cli import ROOT, execute, run
from support.traces import CONV, CONV_TYPES

EXAMPLE = ROOT / "examples" / "c"
HEADER = ROOT / "include" / "stepscope.h"


@pytest.fixture(scope="module")
def prefix(library, tmp_path_factory):
    """It is moved after it is installed, so nothing in it may hold its path."""
    folder = tmp_path_factory.mktemp("installed")
    execute("cmake", "--install", library.parent, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


@pytest.fixture(scope="module")
def flags(sanitizer_runtime):
    return ["-Wall", "-Wextra", "-Wpedantic", "-Werror", *(["-fsanitize=address"] if sanitizer_runtime else [])]


def assert_it_works(program, **options):
    slowest = sorted(CONV_TYPES, key=lambda kind: -CONV_TYPES[kind][1])[:5]
    printed = [line.split() for line in execute(program, CONV, **options).stdout.splitlines()]
    assert printed == [[f"{CONV_TYPES[kind][1] / 1000:.1f}", "us", kind] for kind in slowest]
    failed = execute(program, "absent", status=1, **options)
    assert (failed.stdout, failed.stderr) == ("", "slowest: absent: No such file or directory\n")


def test_the_example_builds_with_pkg_config(prefix, flags, tmp_path):
    [folder] = prefix.rglob("pkgconfig")
    search = {"PKG_CONFIG_PATH": folder}
    assert run("--version").stdout.endswith(execute("pkg-config", "--modversion", "stepscope", env=search).stdout)
    found = execute("pkg-config", "--cflags", "--libs", "stepscope", env=search).stdout.split()
    execute("cc", "-std=c99", *flags, EXAMPLE / "slowest.c", *found, "-o", tmp_path / "slowest")
    assert_it_works(tmp_path / "slowest", env={"LD_LIBRARY_PATH": folder.parent})


def test_the_example_builds_with_cmake(prefix, flags, tmp_path):
    execute(
        "cmake", "-S", EXAMPLE, "-B", tmp_path, f"-DCMAKE_PREFIX_PATH={prefix}", "-DCMAKE_C_FLAGS=" + " ".join(flags)
    )
    execute("cmake", "--build", tmp_path)
    assert_it_works(tmp_path / "slowest")


def test_it_exports_the_header_and_no_foreign_name(library):
    exported = set(execute("nm", "-D", "--defined-only", library).stdout.split()[2::3])
    declared = re.findall(r"^SS_API .*?(\w+)\(", HEADER.read_text(), re.MULTILINE)
    assert "ss_profiler_view" in declared and set(declared) <= exported
    assert [name for name in exported if not name.startswith("ss_")] == []
