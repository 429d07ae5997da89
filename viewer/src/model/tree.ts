// Nodes as a tree, by scope or by Python stack, with their amounts summed toward the root.
import { type Answer, rowsOf } from "../data/answer";
import { shortLine } from "../format";

export interface ModelNode {
  name: string;
  type: string;
  device: number | null;
  frame: number | null;
  executions: number;
  total_ns: number;
  allocated_bytes: number;
  flops: number | null;
  parameters: number | null;
}

export interface Frame {
  caller: number | null;
  line: string;
  function: string | null;
  code: string | null;
}

export interface Model {
  nodes: ModelNode[];
  frames: Frame[];
  devices: string[];
  steps: number;
}

export const modelOf = (answer: Answer): Model => ({
  nodes: rowsOf(answer, "nodes"),
  frames: rowsOf(answer, "frames"),
  devices: rowsOf<{ name: string }>(answer, "devices").map((device) => device.name),
  steps: rowsOf<{ steps: number }>(answer, "summary")[0].steps,
});

export interface Branch {
  /** Unique in its tree, and the same whenever the tree is made again. */
  key: string;
  name: string;
  detail?: string;
  /** What finds its events on the timeline. */
  find?: string;
  parent?: Branch;
  children: Branch[];
  amounts: number[];
  leaves: number;
  node?: ModelNode;
}

export interface Leaf {
  node: ModelNode;
  frames: Frame[];
  amounts: number[];
}

export interface Tree {
  root: Branch;
  byKey: Map<string, Branch>;
}

const DEEPEST = 40;
const MOST_UNGROUPED = 24;
const MOST_CHILDREN = 48;
const CHUNKS = 12;
const collator = new Intl.Collator("en", { numeric: true });

const branch = (key: string, name: string, more: Partial<Branch> = {}): Branch => ({
  key,
  name,
  children: [],
  amounts: [],
  leaves: 0,
  ...more,
});

function childOf({ byKey }: Tree, parent: Branch, key: string, make: () => Branch): Branch {
  let child = byKey.get(key);
  if (!child) {
    byKey.set(key, (child = make()));
    parent.children.push(child);
  }
  return child;
}

function add(sums: number[], amounts: number[]): void {
  amounts.forEach((amount, i) => (sums[i] = (sums[i] ?? 0) + amount));
}

function bundle(parent: Branch, children: Branch[], name: string): Branch {
  return children.length === 1 ? children[0] : branch(`${parent.key}|${name}`, name, { children });
}

/** Puts a crowd into series such as dense_*, and a long series into stretches, so that no level is too large to lay out. */
function thin(parent: Branch, isSeries = false): void {
  if (parent.children.length > MOST_UNGROUPED && !isSeries) {
    const series = new Map<string, Branch[]>();
    for (const child of parent.children) {
      const stem = child.name.replace(/_?\d+$/, "");
      if (!series.has(stem)) series.set(stem, []);
      series.get(stem)!.push(child);
    }
    if (series.size > 1)
      parent.children = [...series].flatMap(([stem, members]) =>
        members.length < 4 ? members : [bundle(parent, members, `${stem}*`)],
      );
  }
  if (parent.children.length > MOST_CHILDREN) {
    const all = parent.children.sort((a, b) => collator.compare(a.name, b.name));
    const size = Math.ceil(all.length / CHUNKS);
    parent.children = Array.from({ length: Math.ceil(all.length / size) }, (_, i) =>
      all.slice(i * size, (i + 1) * size),
    ).map((chunk) => bundle(parent, chunk, `${chunk[0].name} … ${chunk[chunk.length - 1].name}`));
  }
  for (const child of parent.children) thin(child, !child.find);
}

function finish(tree: Tree, parent: Branch): Tree {
  tree.byKey.set(parent.key, parent);
  for (const child of parent.children) {
    child.parent = parent;
    finish(tree, child);
    add(parent.amounts, child.amounts);
    parent.leaves += child.leaves;
  }
  return tree;
}

export const keyOfNode = (name: string): string => `=${name}`;

export function scopeTree(leaves: Leaf[]): Tree {
  const tree: Tree = { root: branch("", "All"), byKey: new Map() };
  const scopes = leaves.map(({ node }) => {
    let [scope, path] = [tree.root, ""];
    for (const part of node.name.split("/").slice(0, -1).slice(0, DEEPEST)) {
      const key = (path += `${part}/`);
      scope = childOf(tree, scope, `/${key}`, () => branch(`/${key}`, part, { find: `scope:${key.slice(0, -1)}` }));
    }
    return scope;
  });
  leaves.forEach(({ node, amounts }, i) => {
    // A variable is both a node and the scope of its helpers, and goes with those.
    const scope = tree.byKey.get(`/${node.name}/`) ?? scopes[i];
    const name = node.name.slice(node.name.lastIndexOf("/") + 1);
    const key = keyOfNode(node.name);
    add(
      childOf(tree, scope, key, () =>
        branch(key, name, { node, detail: node.type, find: `name:${node.name}`, leaves: 1 }),
      ).amounts,
      amounts,
    );
  });
  thin(tree.root);
  return finish(tree, tree.root);
}

/** The user's own frames from the outermost in, and then the op's type. */
export function lineTree(leaves: Leaf[]): Tree {
  const tree: Tree = { root: branch("", "All"), byKey: new Map() };
  for (const { node, frames, amounts } of leaves) {
    const stack: Frame[] = [];
    for (let at = node.frame; at !== null && stack.length < DEEPEST; at = frames[at].caller) stack.unshift(frames[at]);
    let parent = stack.length ? tree.root : childOf(tree, tree.root, "?", () => branch("?", "(no line)"));
    for (const { line, function: inside, code } of stack) {
      const key = `${parent.key}>${shortLine(line)}`;
      parent = childOf(tree, parent, key, () =>
        branch(key, `${shortLine(line)} ${inside ?? ""}`.trim(), { detail: code ?? line }),
      );
    }
    if (stack.length) parent.find = `line:${stack[stack.length - 1].line}`;
    const key = `${parent.key}=${node.type}`;
    const leaf = childOf(tree, parent, key, () => branch(key, node.type, { find: parent.find ?? `type:${node.type}` }));
    leaf.leaves++;
    add(leaf.amounts, amounts);
  }
  return finish(tree, tree.root);
}

export const ancestorsOf = ({ parent }: Branch): Branch[] => (parent ? [...ancestorsOf(parent), parent] : []);
