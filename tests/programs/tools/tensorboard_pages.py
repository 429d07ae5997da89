"""usage: tensorboard_pages.py TRACE FOLDER... Prints what TensorBoard serves for each folder, and what TRACE has."""

import json
import os
import sys
import types
import urllib.parse

import tensorflow.compat.v1 as tf
from google.protobuf import text_format
from tensorboard.backend.event_processing import plugin_event_multiplexer
from tensorboard.plugins import base_plugin
from tensorboard.plugins.graph import graphs_plugin
from tensorboard.plugins.profile import profile_plugin
from werkzeug import test, wrappers


def get(plugin, route, **query):
    client = test.Client(plugin.get_plugin_apps()[route], wrappers.Response)
    response = client.get("/?" + urllib.parse.urlencode(query))
    assert response.status_code == 200, (route, query)
    return response.get_data(as_text=True)


def nodes_of(graph):
    return {node.name: [node.op, list(node.input)] for node in graph.node}


def figures_of(trace):
    return [
        [row.device, record.node_name, record.all_end_rel_micros, sum(use.total_bytes for use in record.memory)]
        for row in trace.step_stats.dev_stats
        for record in row.node_stats
    ]


def pages(folder):
    events = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(folder)
    events.Reload()
    flags = types.SimpleNamespace(master_tpu_unsecure_channel="")
    context = base_plugin.TBContext(logdir=folder, multiplexer=events, flags=flags)
    graphs, profiles = graphs_plugin.GraphsPlugin(context), profile_plugin.ProfilePlugin(context)
    served = {"graphs": {}, "figures": {}, "timelines": {}}
    for run, info in json.loads(get(graphs, "/info")).items():
        served["graphs"][run] = nodes_of(text_format.Parse(get(graphs, "/graph", run=run), tf.GraphDef()))
        for tag in info["tags"]:
            text = get(graphs, "/run_metadata", run=run, tag=tag)
            served["figures"][os.path.normpath(run + "/" + tag)] = figures_of(text_format.Parse(text, tf.RunMetadata()))
    for run, [tool] in json.loads(get(profiles, "/tools")).items():
        [host] = json.loads(get(profiles, "/hosts", run=run, tag=tool))
        served["timelines"][run] = json.loads(get(profiles, "/data", run=run, tag=tool, host=host))["traceEvents"][:-1]
    return served


def original(folder):
    with open(folder + "/graph.pb", "rb") as graph, open(folder + "/step_1.run_metadata.pb", "rb") as trace:
        return nodes_of(tf.GraphDef.FromString(graph.read())), figures_of(tf.RunMetadata.FromString(trace.read()))


print(json.dumps({"original": original(sys.argv[1]), **{os.path.basename(path): pages(path) for path in sys.argv[2:]}}))
