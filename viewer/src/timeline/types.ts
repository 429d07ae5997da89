export type Role = "step" | "call" | "python" | "op" | "wait" | "launch" | "kernel" | "copy" | "runtime";

export interface Span {
  from: number;
  to: number;
}

export interface Track {
  group: string;
  section: string;
  title: string;
  detail: string | null;
  row: number;
  events: number;
  /** Only a counter has one. Its values are `scale` times too large. */
  unit: "bytes" | "ops" | "cores" | "share" | null;
  scale: number;
  highest: number;
  allocator: number | null;
}

export interface Label {
  label: number;
  name: string;
  type: string | null;
  line: string | null;
  device: string | null;
  role: Role;
}

/** One event, or a block of `count` of them that has the id and the label of one. */
export interface Slice {
  track: number;
  id: number;
  label: number;
  start_ns: number;
  duration_ns: number;
  busy_ns: number;
  count: number;
  marks: number;
}

export const CRITICAL = 1;
export const FOUND = 2;

export interface Level {
  track: number;
  time_ns: number;
  value: number | null;
}

export interface Located {
  id: number;
  track: number;
  start_ns: number;
  duration_ns: number;
}

export interface Link extends Located {
  name: string;
  type: string | null;
  shapes: string | null;
  kernel: string | null;
  relation: "input" | "control input" | "launch" | "kernel" | "consumer" | "control consumer";
}

export const leadsIn = (link: Link): boolean => link.relation.endsWith("input") || link.relation === "launch";

export interface Found {
  count: number;
  position: number | null;
  slowest: number | null;
  next: number | null;
  previous: number | null;
}
