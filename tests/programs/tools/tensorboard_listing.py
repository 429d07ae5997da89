"""Prints what TensorBoard's graph dashboard finds in a folder, through the plugin that serves it."""

import json
import sys

from tensorboard.backend.event_processing import plugin_event_multiplexer
from tensorboard.plugins import base_plugin
from tensorboard.plugins.graph import graphs_plugin

events = plugin_event_multiplexer.EventMultiplexer().AddRunsFromDirectory(sys.argv[1])
events.Reload()
plugin = graphs_plugin.GraphsPlugin(base_plugin.TBContext(logdir=sys.argv[1], multiplexer=events))
listing = {}
for run, info in plugin.info_impl().items():
    listing[run] = {
        "graph": plugin.graph_impl(run, None, False)[0],
        "traces": [plugin.run_metadata_impl(run, tag)[0] for tag in info["tags"]],
    }
print(json.dumps(listing))
