"""usage: in_kernel.py PYTHON <CELLS. Runs cells in a Jupyter kernel of that Python, and prints what each gave.

CELLS is a JSON list of sources, in which null restarts the kernel. A cell is interrupted when it prints "interrupt me".
"""

import json
import os
import sys

from jupyter_client import KernelManager
from jupyter_client.kernelspec import KernelSpec

PATIENCE_SECONDS = 120


class Manager(KernelManager):
    kernel_spec = KernelSpec(argv=[sys.argv[1], "-m", "ipykernel_launcher", "-f", "{connection_file}"])


def run(manager, client, source):
    cell = {"shown": [], "printed": "", "error": None}

    def note(message):
        kind, content = message["msg_type"], message["content"]
        if kind in ("execute_result", "display_data"):
            cell["shown"].append(content["data"])
        elif kind == "error":
            cell["error"] = "{ename}: {evalue}".format(**content)
            cell["traceback"] = "\n".join(content["traceback"])
        elif kind == "stream":
            stream = "printed" if content["name"] == "stdout" else "stderr"
            cell[stream] = cell.get(stream, "") + content["text"]
            if "interrupt me" in content["text"]:
                manager.interrupt_kernel()

    reply = client.execute_interactive(source, output_hook=note, stop_on_error=False, timeout=PATIENCE_SECONDS)
    return {**cell, "status": reply["content"]["status"], "number": reply["content"]["execution_count"]}


def run_in_new_kernel(sources):
    """Up to the next null."""
    manager = Manager(transport="ipc", ip="kernel", connection_file=os.path.abspath("kernel.json"))
    manager.shutdown_wait_time = PATIENCE_SECONDS
    manager.start_kernel(stdout=sys.stderr)
    client = manager.client()
    client.start_channels()
    try:
        client.wait_for_ready(PATIENCE_SECONDS)
        cells = [run(manager, client, source) for source in iter(lambda: sources.pop(0) if sources else None, None)]
        return [{**cell, "key": manager.session.key.decode()} for cell in cells]
    finally:
        client.stop_channels()
        manager.shutdown_kernel()


remaining, results = json.load(sys.stdin), []
while remaining:
    results += run_in_new_kernel(remaining)
print(json.dumps(results))
