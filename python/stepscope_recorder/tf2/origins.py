"""Finds, for an op of a tf.function as it ran, the node that the program made and the line behind that.

TensorFlow inlines nested functions, loops and branches, and then Grappler renames some of what is there.
"""

import functools
import re
from typing import Any, Dict, Iterator, List, NamedTuple, Optional, Set, Tuple

from ..storage import graphs, stacks

Stack = Tuple[stacks.Place, ...]

# By type: the prefix that inlining gives the nodes of each function of the op, and the attribute that names it.
_FUNCTIONS = {
    "PartitionedCall": (("", "f"),),
    "While": (("body/", "body"), ("cond/", "cond")),
    "If": (("then/", "then_branch"), ("else/", "else_branch")),
}
_INLINING_MARKS = re.compile(r"^Func/|/_\d+(__cf__\d+)?(?=/|$)")
_REWRITE = re.compile(r"(.*?)(?:ArithmeticOptimizer|ConstantFolding\w*)/(.*)")
_GRADIENT = "gradient_tape/"
_SYMBOLIC_GRADIENT = re.compile(r"gradients(?:_\d+)?/(.+?)_grad(?:_\d+)?/")  # Of an op in a function, loop or branch.
_MOST_NODES_BRIDGED = 2000
KERAS_COPY = "keras_scratch_graph"  # The name of a graph whose ops have kept only their names.


def graph_of(function: Any) -> Any:
    """None if it has none. From 2.13, `graph` would build one then."""
    return function._cached_graph if hasattr(function, "_cached_graph") else getattr(function, "graph", None)


class Node(NamedTuple):
    scope: "Scope"
    op: Any


class Scope:
    """A function's graph, at one place where it is inlined."""

    def __init__(self, graph: Any, caller: Optional[Node] = None, branch: str = "") -> None:
        self.graph, self.caller, self.branch = graph, caller, branch
        self.ops = {op.name: op for op in graph.get_operations()}
        self.arguments = {tensor.op.name: index for index, tensor in enumerate(graph.inputs)}
        self._inner: Dict[str, Dict[str, Scope]] = {}
        self._forward: Optional[Dict[str, List[Any]]] = None
        self._differentiated: Optional[Scope] = None

    def inner(self, op: Any) -> Dict[str, "Scope"]:
        if op.name not in self._inner:
            op_type = re.sub("^State(less|ful)", "", op.type)
            named = [(branch, op.get_attr(attribute)) for branch, attribute in _FUNCTIONS.get(op_type, ())]
            if op_type == "Case":
                named = [("branch{}/".format(index), one) for index, one in enumerate(op.get_attr("branches"))]
            self._inner[op.name] = {}
            for branch, attribute in named:
                graph = graph_of(self.graph._get_function(attribute.name))
                if graph is not None:
                    self._inner[op.name][branch] = Scope(graph, Node(self, op), branch)
        return self._inner[op.name]

    def find(self, name: str) -> Optional[Node]:
        if name in self.ops:
            return Node(self, self.ops[name])
        for head in _enclosing(name):
            rest = name[len(head) + 1 :]
            # In a function's definition, a node whose name one of the results has taken gets a number.
            op = self.ops.get(head) or self.ops.get(re.sub(r"_\d+$", "", head))
            for branch, scope in self.inner(op).items() if op else ():
                found = scope.find(rest[len(branch) :]) if rest.startswith(branch) else None
                if found:
                    return found
        return None

    def find_forward(self, name: str) -> Optional[Node]:
        """An op of the function that this one is the gradient of, which is called from the same graph."""
        if name in self.ops or self.caller is None:
            return self.find(name)
        if self._differentiated is None or name not in self._differentiated.ops:
            outer, call = self.caller
            beside = outer._differentiated or outer
            calls = [(outer, tensor.op) for tensor in call.inputs] + [(beside, op) for op in beside.ops.values()]
            scopes = (scope for where, op in calls for scope in where.inner(op).values())
            self._differentiated = next((scope for scope in scopes if name in scope.ops), self._differentiated)
        return self._differentiated.find(name) if self._differentiated else None

    def forward_ops(self, name_scope: str) -> List[Any]:
        if self._forward is None:
            self._forward = {}
            for name, op in self.ops.items():
                if _GRADIENT not in name and op.type not in ("Const", "Placeholder"):
                    self._forward.setdefault(name_scope_of(name), []).append(op)
        return self._forward.get(name_scope, [])


def name_scope_of(name: str) -> str:
    return name.rpartition("/")[0]


def _enclosing(name: str) -> Iterator[str]:
    """The scopes that a name lies in, from the innermost."""
    while "/" in name:
        name = name_scope_of(name)
        yield name


def names_before_rewrite(name: str) -> Iterator[str]:
    """ "a/ArithmeticOptimizer/AddOpsRewrite_add_1" may come from "a/add_1", and "ConstantFolding/b_recip" from "b"."""
    name = _INLINING_MARKS.sub("", name)
    yield name
    yield name.partition("-")[0]
    rewrite = _REWRITE.match(name)
    if rewrite:
        words = rewrite.group(2).split("_")
        yield from (rewrite.group(1) + "_".join(words[first:]) for first in range(len(words)))
        yield from (rewrite.group(1) + "_".join(words[:end]) for end in range(len(words) - 1, 0, -1))


def origin_of(root: Scope, name: str) -> Optional[Node]:
    return next(filter(None, map(root.find, names_before_rewrite(name))), None)


def nearest_to(root: Scope, name: str) -> Optional[Node]:
    """Its origin, or else the node that it lies under, such as the loop that it is part of."""
    return origin_of(root, name) or next(filter(None, map(root.find, _enclosing(_INLINING_MARKS.sub("", name)))), None)


def heaviest_in(node: Node, fused_type: str) -> Node:
    """A fused op has the name of the last node that it absorbed, but takes the time of the first."""
    op = node.op
    for _ in range(4):
        if op.type in fused_type and op.type.startswith(("MatMul", "Conv", "Depthwise", "BatchMatMul")):
            return Node(node.scope, op)
        op = op.inputs[0].op if len(op.inputs) else op
    return node


def _calls(op: Any, mark: str) -> bool:
    return op.type.endswith("PartitionedCall") and mark in op.get_attr("f").name


def _forward_of(node: Node) -> Node:
    """A gradient's name has the scope of its forward op. Within that, its type or its inputs tell which op it is."""
    scope, op = node
    symbolic = _SYMBOLIC_GRADIENT.findall(op.name)  # In a loop of a function, the loop's name comes first.
    if symbolic:
        # From the outside in, since a loop's forward body is found through the forward function around it.
        around = scope.caller and _forward_of(scope.caller)
        return scope.find_forward(symbolic[-1]) or (around if around and around != scope.caller else node)
    if _calls(op, "__backward_"):
        return next((Node(scope, tensor.op) for tensor in op.inputs[::-1] if _calls(tensor.op, "__forward_")), node)
    if _GRADIENT not in op.name:
        return node
    read = [tensor.op.name for tensor in op.inputs]
    for name_scope in (*_enclosing(op.name.rpartition(_GRADIENT)[2]), ""):
        named = scope.ops.get(name_scope)
        candidates = scope.forward_ops(name_scope)
        of_type = [one for one in candidates if op.type.startswith(one.type)]
        likely = [one for one in of_type if one.name in read or any(t.op.name in read for t in one.inputs)]
        likely += [one for one in candidates if one.name in read] + (of_type + candidates if name_scope else [])
        if named is not None or likely:
            return Node(scope, likely[0] if named is None else named)
    return node


def _layer_stack(node: Node) -> Optional[Stack]:
    """Where the innermost Keras layer that made the node was itself made."""
    layers = getattr(node.scope.graph, "_stepscope_layers", {})
    found: Optional[Stack] = next((layers[name] for name in _enclosing(node.op.name) if name in layers), None)
    return found or (node.scope.caller and _layer_stack(node.scope.caller)) or None


@functools.lru_cache(maxsize=4096)
def _classify(stack: Stack) -> Tuple[bool, bool]:
    """Whether it has a line of the program's, and whether a layer calls another below the last such line."""
    own = [depth for depth, place in enumerate(stack) if not stacks.is_framework(place[0])]
    below = stack[own[-1] :] if own else stack
    return bool(own), sum(function == "__call__" and file.endswith("layer.py") for file, _, function in below) > 1


def read_stacks(graph: Any) -> None:
    """Ahead of `stack_of`, most of whose time this is."""
    stacks_by_name = graphs.notes_on(graph, "_stepscope_stacks")
    distinct: Dict[Stack, Stack] = {}
    for op in graph.get_operations():
        stack = graphs.stack_of_op(op)
        stacks_by_name[op.name] = distinct.setdefault(stack, stack)


def stack_of(node: Node) -> Stack:
    """Empty if it has no line of the program's. Layers that Keras calls by itself get the lines that made them."""
    node = _forward_of(node)
    stack: Stack = getattr(node.scope.graph, "_stepscope_stacks", {}).get(node.op.name) or graphs.stack_of_op(node.op)
    has_own_line, is_in_inner_layer = _classify(stack)
    if is_in_inner_layer or node.scope.graph.name == KERAS_COPY:
        return _layer_stack(node) or stack
    if not has_own_line:
        return stack_of(node.scope.caller) if node.scope.caller else ()
    return stack


def block_before(node: Node) -> Optional[stacks.Place]:
    """The program's latest `with tf.control_dependencies` before a node that has control inputs."""
    blocks = getattr(node.scope.graph, "_stepscope_blocks", {})
    earlier = [version for version in blocks if version < node.op._id] if blocks and node.op.control_inputs else []
    return blocks[max(earlier)] if earlier else None


def _inputs(node: Node) -> List[Tuple[Node, int]]:
    data = [(Node(node.scope, tensor.op), tensor.value_index) for tensor in node.op.inputs]
    return data + [(Node(node.scope, op), -1) for op in node.op.control_inputs]


def _passed_on(node: Node, slot: int) -> List[Tuple[Node, int]]:
    """What lies behind an output of a node that did not run, through the bounds of functions."""
    scope, op = node
    tensors: List[Tuple[Scope, Any]] = []
    if op.name in scope.arguments and scope.caller:
        outer, call = scope.caller
        index, loops = scope.arguments[op.name], scope.branch in ("body/", "cond/")
        first = index + bool(scope.branch and not loops)  # A branch's first input is the condition.
        tensors += [(outer, tensor) for tensor in list(call.inputs)[first : first + 1]]
        body = outer.inner(call).get("body/")
        tensors += [(body, tensor) for tensor in body.graph.outputs[index : index + 1]] if body else []
    elif scope.inner(op):
        for inner in (inner for inner in scope.inner(op).values() if inner.branch != "cond/"):
            results = inner.graph.outputs
            tensors += [(inner, tensor) for tensor in (results if slot < 0 else results[slot : slot + 1])]
    else:
        return _inputs(node)
    return [(Node(where, tensor.op), tensor.value_index) for where, tensor in tensors]


def inputs_that_ran(node: Node, ran: Dict[Node, str]) -> List[str]:
    """An estimate of an op's inputs, for want of the optimised graph: the nearest nodes before it that ran."""
    found: List[str] = []
    waiting = _inputs(node)[::-1]
    seen: Set[Tuple[Node, int]] = set()
    while waiting and len(seen) < _MOST_NODES_BRIDGED:
        edge = waiting.pop()
        if edge in seen:
            continue
        seen.add(edge)
        if edge[0] not in ran:
            waiting += _passed_on(*edge)[::-1]
        elif edge[0] != node and ran[edge[0]] not in found:
            found.append(ran[edge[0]])
    return found
