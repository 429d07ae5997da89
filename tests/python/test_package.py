from support.cli import execute, run

VERSION = """
import ctypes, sys, stepscope._library
version = stepscope._library.load().ss_version
version.restype = ctypes.c_char_p
print("stepscope", version().decode())
assert "tensorflow" not in sys.modules
import tensorflow as tf
tf.Session().run(tf.constant(1) + 1)
"""


def test_the_library_loads_beside_tensorflow(tf, package_env):
    assert execute(tf, "-c", VERSION, env=package_env).stdout == run("--version").stdout
