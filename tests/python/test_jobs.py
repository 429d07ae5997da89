"""The library runs inside other programs, so it keeps to the threads that it is given."""

import sys

import pytest
from support.cli import execute
from support.large import large_step
from support.synthetic import write


@pytest.mark.parametrize("jobs", [1, 3])
def test_python_passes_jobs_on(tmp_path, thread_counter, package_env, jobs):
    write(tmp_path, {"step": large_step(0, 3000, 500)})
    code = f"import stepscope, sys; stepscope.open(sys.argv[1], jobs={jobs}).report()"
    env = {**package_env, "LD_PRELOAD": f"{package_env.get('LD_PRELOAD', '')} {thread_counter}"}
    assert execute(sys.executable, "-c", code, tmp_path, env=env).stderr.splitlines()[-1] == f"threads: {jobs}"
