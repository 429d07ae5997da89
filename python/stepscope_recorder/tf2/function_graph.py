"""The graph of one concrete function as it runs, in the shape that `graphs.SavedGraph` saves a session's graph in."""

import bisect
from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Set, Tuple

from ..pipelines import stages
from ..storage import constants, stacks
from . import datasets, origins, written, xla, xspace


class _Operation:
    def __init__(self, name: str, stack: Sequence[stacks.Place]) -> None:
        self.name, self._traceback = name, tuple(stack)


class _Variable(NamedTuple):
    name: str
    shape: Any


def trainable_variables(graph: Any) -> List[Any]:
    try:
        # Keras 2 marks its count of steps as trainable.
        variables: Any = getattr(graph, "_stepscope_variables", None) or getattr(graph, "variables", ())
        return [one for one in variables if one.trainable and not one.dtype.is_integer]
    except AssertionError:
        return []  # One has been deleted, and the call is about to say so.


class FunctionGraph:
    """`source` is the function's own graph, or None for eager ops."""

    _version = 0  # In a call's record, this says that it has no session's graph to count the nodes of.

    def __init__(self, source: Any) -> None:
        self.source = source
        self.version = 0
        self.nodes: Dict[str, Any] = {}
        self.partitions: List[Any] = []  # The optimised graphs, if they were caught as TensorFlow made them.
        self.is_estimated = False  # Some inputs come from the graph before it was optimised.
        self.is_heavy = False  # Its constants are too large to ask for the optimised graphs.
        self.call_stack: Sequence[stacks.Place] = ()
        self._datasets: List[stages.Stage] = []
        self._trainable: List[Tuple[str, Any, Any]] = []
        self._root: Optional[origins.Scope] = None
        self._exact: Set[str] = set()
        self._inner: Set[str] = set()
        self._ran: Dict[origins.Node, str] = {}
        self._written = written.Written(None)
        self._operations: Dict[str, _Operation] = {}
        self._variables: List[_Variable] = []
        self._modules: Dict[str, xla.Module] = {}
        self._stepscope_blocks: Dict[int, Optional[stacks.Place]] = {}  # By an operation's position, as in a session.

    def get_operations(self) -> List[_Operation]:
        return list(self._operations.values())

    def get_collection(self, _: str) -> List[_Variable]:
        return self._variables

    def as_graph_def(self) -> Any:
        from tensorflow.core.framework import graph_pb2

        graph = graph_pb2.GraphDef(node=(node for name, node in self.nodes.items() if name not in self._inner))
        if self._inner:
            function = graph.library.function.add(node_def=(self.nodes[name] for name in sorted(self._inner)))
            function.signature.name = "not_inlined"
        return graph

    def has_loop(self) -> bool:
        functions = list(self.source._functions) if self.source is not None else []
        return any("while_body" in str(name) or "reduce_body" in str(name) for name in functions)

    def with_nested(self) -> List[Any]:
        """Its own graph, and those of the functions that it calls."""
        return [self.source, *filter(None, map(origins.graph_of, self.source._functions.values()))]

    def node_count(self) -> int:
        """Of the graph that will be saved, as far as that can be told."""
        optimised = sum(len(partition.node) for partition in self.partitions)
        return optimised or (sum(graph.version for graph in self.with_nested()) if self.source is not None else 0)

    def read_stacks(self) -> None:
        for graph in self.with_nested():
            origins.read_stacks(graph)

    def note_inputs(self, inputs: Sequence[Any]) -> None:
        self._datasets = datasets.read_through(inputs)
        variables = (
            trainable_variables(self.source)
            if self.source is not None
            else [one for one in inputs if getattr(one, "trainable", False)]
        )
        self._trainable = [(one.name.partition(":")[0], one.shape, one.dtype) for one in variables]

    def sources_of(self, name: str) -> List[str]:
        """The tensors that an op reads, in order, with "" for one that is not known."""
        if name in self._exact:
            return [one for one in self.nodes[name].input if not one.startswith("^")]
        return self._written.sources_of(name)

    def declared_result(self, name: str) -> Tuple[str, written.Declared]:
        """The type and shape of an op's first output, in the graph as written."""
        return self._written.result_of(name)

    def _add_node(self, name: str, op_type: str, inputs: Sequence[str] = ()) -> Any:
        from tensorflow.core.framework import node_def_pb2

        self.nodes[name] = node_def_pb2.NodeDef(name=name, op=op_type, input=inputs)
        return self.nodes[name]

    def _add_datasets(self) -> None:
        for number, last in enumerate(self._datasets):
            inputs: List[str] = []
            for depth, stage in enumerate(stages.from_source(last)):
                name = "datasets/{}/{}_{}".format(number, stage.type, depth)
                self._add_node(name, stage.type, inputs)
                self._operations[name], inputs = _Operation(name, stage.stack), [name]

    def _add_variables(self) -> None:
        """A function only gets their handles, so its graph does not say what they are."""
        for number, (label, shape, dtype) in enumerate(self._trainable):
            name = "variables/{}_{}".format(label, number)
            node = self._add_node(name, "VarHandleOp")
            node.attr["shape"].shape.CopyFrom(shape.as_proto())
            node.attr["dtype"].type = dtype.as_datatype_enum
            self._operations[name] = _Operation(name, ())
            self._variables.append(_Variable(name, shape))

    def _add_constants(self) -> None:
        """Large constants get a line, though they do not run. Without the optimised graphs, they need a node too."""
        for name, node in self.nodes.items():
            if node.op == "Const" and constants.has_many_elements(node):
                self._operations[name] = _Operation(name, self._stack_for(name, "Const"))
        for graph in self.with_nested() if self.is_heavy else ():
            for label in constants.large_constants(graph):
                tensor, name = graph.get_operation_by_name(label).outputs[0], "constants/" + label
                node = self._add_node(name, "Const")
                node.attr["dtype"].type = node.attr["value"].tensor.dtype = tensor.dtype.as_datatype_enum
                node.attr["value"].tensor.tensor_shape.CopyFrom(tensor.shape.as_proto())
                self._operations[name] = _Operation(name, self._stack_for(label, "Const"))

    def _begin(self) -> None:
        self._root = origins.Scope(self.source) if self.source is not None else None
        self._written = written.Written(self._root)
        self._add_datasets()
        self._add_variables()
        for partition in self.partitions:
            self.nodes.update((node.name, node) for node in partition.node)
            self._exact.update(node.name for node in partition.node)
        self._add_constants()
        if self.partitions:
            self._add_node("_SOURCE", "NoOp")

    def _stack_for(self, name: str, op_type: str) -> Sequence[stacks.Place]:
        node = self._root and origins.nearest_to(self._root, name)
        if node and ("Fused" in op_type or op_type.endswith("WithBias")):
            node = origins.heaviest_in(node, op_type)
        return (node and origins.stack_of(node)) or self.call_stack

    def _add_operation(self, run: xspace.Run) -> None:
        if self._root and hasattr(self.source, "_stepscope_blocks"):
            node = origins.nearest_to(self._root, run.name)
            self._stepscope_blocks[len(self._operations)] = origins.block_before(node) if node else None
        self._operations[run.name] = _Operation(run.name, self._stack_for(run.name, run.type))

    def _estimate(self, new: Dict[str, str]) -> None:
        """Adds the nodes that no optimised graph has."""
        found = {name: self._root and origins.origin_of(self._root, name) for name in new}
        # An inlined call leaves a node of its name behind, which does none of its work.
        found = {name: node for name, node in found.items() if node and not new[name].startswith(("Identity", "_Arg"))}
        self._ran.update((node, name) for name, node in found.items() if node)
        for name, op_type in new.items():
            node = found.get(name)
            self.is_estimated |= node is not None and not self.partitions
            added = self._add_node(name, op_type, origins.inputs_that_ran(node, self._ran) if node else ())
            self._written.match(added, may_be_inside=bool(self.partitions))

    def _add_module(self, call: xspace.Run, module: xla.Module, runs: List[xspace.Run]) -> None:
        """The call stands for its launch alone, so what read the call now waits for the last instructions too."""
        prefix = "" if call.type == xspace.XLA_LAUNCH else call.name + "/"
        names = {run.name: prefix + module.full_name(run.name) for run in runs}
        inputs = {name: module.inputs_of(name, set(names)) for name in names if names[name] not in self.nodes}
        read = {one for sources in inputs.values() for one in sources}
        last = [names[name] for name in inputs if name not in read] or [names[runs[-1].name]]
        for node in self.nodes.values() if inputs and prefix else ():
            if any(source.lstrip("^").partition(":")[0] == call.name for source in node.input):
                node.input.extend(() if node.name.startswith(prefix) else ["^" + name for name in last])
        for name, sources in inputs.items():
            self._add_node(names[name], module.type_of(name), [*(names[one] for one in sources), call.name])
        for run in runs:
            run.name, run.type = names[run.name], module.type_of(run.name)
        call.end = call.done = runs[0].start

    def _place_instructions(self, runs: List[xspace.Run], work: xspace.Work) -> List[xspace.Run]:
        calls = sorted((run for run in runs if run.type in xspace.XLA_CALLS), key=lambda run: run.start)
        starts, places = [call.start for call in calls], {call: place for place, call in enumerate(calls)}
        inside: Dict[Tuple[int, str], List[xspace.Run]] = {}
        for run in sorted(work.instructions, key=lambda run: run.start):
            if run.module not in self._modules:
                self._modules[run.module] = xla.Module(work.modules.get(run.module, b""))
            latest = places[run.call] if run.call else bisect.bisect(starts, run.start) - 1
            if not run.call and (latest < 0 or calls[latest].end < run.start):
                run.name = "Background::" + run.name
                work.others.append(run)
            elif not self._modules[run.module].only_encloses(run.name):
                inside.setdefault((latest, run.module), []).append(run)
        for (latest, module), instructions in inside.items():
            self._add_module(calls[latest], self._modules[module], instructions)
        return [run for instructions in inside.values() for run in instructions]

    def learn(self, runs: List[xspace.Run], work: xspace.Work) -> List[xspace.Run]:
        """Makes sure that each run has a node and a line. Returns XLA's instructions within them, as more runs."""
        if self.version == 0:
            self._begin()
        known = len(self._operations)
        for run in runs:
            if run.name in work.inner and run.name not in self.nodes:
                self._inner.add(run.name)
                self._written.match(self._add_node(run.name, run.type))
        self._estimate({run.name: run.type for run in runs if run.name not in self.nodes})
        instructions = self._place_instructions(runs, work)
        for run in runs + instructions:
            if run.name not in self._operations:
                self._add_operation(run)
        self.version += self.version == 0 or len(self._operations) > known
        return instructions
