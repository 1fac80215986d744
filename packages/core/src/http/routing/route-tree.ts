import { decode, takes, type Pattern, type Segment } from './pattern';

/** Values by method, where `undefined` is any method. */
type Leaf<Value> = Map<string | undefined, Value>;

interface Node<Value> {
  readonly literals: Map<string, Node<Value>>;
  /** These two are sorted with the most text, and so the narrowest match, first. */
  readonly parameters: { prefix: string; suffix: string; node: Node<Value> }[];
  readonly wildcards: { prefix: string; leaf: Leaf<Value> }[];
  readonly leaf: Leaf<Value>;
}

const createNode = <Value>(): Node<Value> => ({
  literals: new Map(),
  parameters: [],
  wildcards: [],
  leaf: new Map(),
});

function leafFor<Value>(node: Node<Value>, [segment, ...rest]: readonly Segment[]): Leaf<Value> {
  if (segment === undefined) return node.leaf;
  if (segment.type === 'literal') {
    const text = decode(segment.text).toLowerCase();
    const child = node.literals.get(text) ?? createNode<Value>();
    for (const spelling of [text, encodeURI(decode(segment.text)).toLowerCase()])
      node.literals.set(spelling, child);
    return leafFor(child, rest);
  }
  const prefix = segment.prefix.toLowerCase();
  if (segment.type === 'wildcard') {
    let wildcard = node.wildcards.find((each) => each.prefix === prefix);
    if (!wildcard) node.wildcards.push((wildcard = { prefix, leaf: new Map() }));
    node.wildcards.sort((a, b) => b.prefix.length - a.prefix.length);
    return wildcard.leaf;
  }
  const suffix = segment.suffix.toLowerCase();
  let parameter = node.parameters.find((each) => each.prefix === prefix && each.suffix === suffix);
  if (!parameter) node.parameters.push((parameter = { prefix, suffix, node: createNode() }));
  node.parameters.sort((a, b) => (b.prefix + b.suffix).length - (a.prefix + a.suffix).length);
  return leafFor(parameter.node, rest);
}

/** Routers answer HEAD with the GET handler. */
const forMethod = <Value>(leaf: Leaf<Value>, method: string): Value | undefined =>
  leaf.get(method) ?? (method === 'HEAD' ? leaf.get('GET') : undefined) ?? leaf.get(undefined);

function search<Value>(
  node: Node<Value>,
  method: string,
  segments: string[],
  index: number,
): Value | undefined {
  const text: string | undefined = segments[index];
  if (text === undefined) return forMethod(node.leaf, method);
  const literal = node.literals.get(text);
  let found = literal && search(literal, method, segments, index + 1);
  for (const parameter of node.parameters) {
    if (takes(parameter, text)) found ??= search(parameter.node, method, segments, index + 1);
  }
  for (const { prefix, leaf } of node.wildcards) {
    if (text.startsWith(prefix)) found ??= forMethod(leaf, method);
  }
  return found;
}

/** Finds the narrowest pattern for a path, in time that follows the path's depth and not the number of patterns. */
export class RouteTree<Value extends object> {
  readonly #root = createNode<Value>();

  /** Returns the value of an earlier pattern that matches the very same requests, and then adds nothing. */
  add({ method, forms }: Pattern, value: Value): Value | undefined {
    const leaves = forms.map((segments) => leafFor(this.#root, segments));
    if (leaves.every((leaf) => leaf.has(method))) return leaves[0].get(method);
    for (const leaf of leaves) if (!leaf.has(method)) leaf.set(method, value);
    return undefined;
  }

  /** `segments` are in lower case, as from splitting a path at each slash: the first is empty. */
  find(method: string, segments: string[]): Value | undefined {
    return search(this.#root, method, segments, 1);
  }
}
