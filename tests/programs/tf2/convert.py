"""usage: convert.py XPLANE_GZ OUTPUT BUILT_PACKAGE. Converts a saved trace as the recorder does its own."""

import gzip
import sys

import stepscope_recorder
from tensorflow.tsl.profiler.protobuf import xplane_pb2

stepscope_recorder.__path__.append(sys.argv[3])  # It has the part in C.
from stepscope_recorder.core import trace_limit  # noqa: E402
from stepscope_recorder.tf2 import function_graph, step_stats, xspace  # noqa: E402

xspace.MARKER = "EagerKernelExecute"  # Any event of the calling thread will do.
with gzip.open(sys.argv[1]) as source, open(sys.argv[2], "wb") as output:
    work = xspace.Work(xplane_pb2.XSpace.FromString(source.read()), started_ns=10**18)
    output.write(step_stats.encode(work, function_graph.FunctionGraph(None), trace_limit.Outcome()))
