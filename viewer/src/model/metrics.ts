// What a tree can measure. All but parameters are for one step.
import * as format from "../format";
import type { Leaf, Model, ModelNode } from "./tree";

export interface Metric {
  key: string;
  name: string;
  meaning: string;
  missing: string;
  of: (node: ModelNode, steps: number) => number;
  write: (value: number) => string;
}

export const METRICS: Metric[] = [
  {
    key: "time",
    name: "Time",
    meaning: "of op time per step",
    missing: "No op was timed. `stepscope record` times them.",
    of: (node, steps) => node.total_ns / steps,
    write: (ns) => format.duration(Math.round(ns)),
  },
  {
    key: "memory",
    name: "Memory",
    meaning: "allocated per step",
    missing: "This input has no allocation records. A recording or a RunMetadata has.",
    of: (node, steps) => node.allocated_bytes / steps,
    write: format.bytes,
  },
  {
    key: "flops",
    name: "FLOPs",
    meaning: "FLOPs per step, where they are known",
    missing: "FLOPs need shapes, which this input lacks.",
    of: (node, steps) => (node.flops ?? 0) / steps,
    write: format.scaled,
  },
  {
    key: "parameters",
    name: "Parameters",
    meaning: "trainable parameters",
    missing: "Parameters need the model's graph. Pass it with the trace, or use a recording.",
    of: (node) => node.parameters ?? 0,
    write: format.count,
  },
];

export const leavesOf = ({ nodes, frames, steps }: Model, metrics: Metric[]): Leaf[] =>
  nodes.map((node) => ({ node, frames, amounts: metrics.map((metric) => metric.of(node, steps || 1)) }));
