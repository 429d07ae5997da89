"""Runs the tasks of a cluster, each under a `stepscope record` of its own. Start it inside a network namespace.

usage: launch.py STEPSCOPE RECORDING CLUSTER_JSON PROGRAM...
"""

import json
import os
import subprocess
import sys

stepscope, recording, cluster, program = sys.argv[1], sys.argv[2], json.loads(sys.argv[3]), sys.argv[4:]
tasks = [
    (
        job,
        subprocess.Popen(
            [stepscope, "record", "-o", recording, "--every", "2", "--", *program],
            env={**os.environ, "TF_CONFIG": json.dumps({"cluster": cluster, "task": {"type": job, "index": index}})},
        ),
    )
    for job, addresses in cluster.items()
    for index in range(len(addresses))
]
try:
    sys.exit(max(abs(task.wait(timeout=240)) for job, task in tasks if job != "ps"))
finally:
    for _, task in tasks:
        task.terminate()
        task.wait()
