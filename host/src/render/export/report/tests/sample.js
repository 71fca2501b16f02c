// Made-up fabrics, in the form of the page's data.

import { load } from '../fabric.js';

/** @type {(number: number) => string} */
export const guid = number => `0x0002c903${number.toString(16).padStart(8, '0')}`;

/**
 * Pods of two spines each, under two core switches if there are several. Each host has an adapter on each leaf of its pod.
 * @type {(size: {pods: number, leaves: number, hosts: number}) => Fabric}
 */
export function tree({ pods, leaves, hosts }) {
  /** @type {NodeData[]} */
  const nodes = [];
  /** @type {string[]} */
  const texts = [];
  /** @type {(name: string, tier: number | null, more?: Partial<NodeData>) => number} */
  const add = (name, tier, more = {}) =>
    nodes.push({
      name,
      tier,
      guid: guid(2 * nodes.length),
      kind: tier === null ? 'adapter' : 'switch',
      facts: [],
      ports: [],
      ...more,
    }) - 1;
  /** @type {(a: number, b: number) => void} */
  const cable = (a, b) => {
    const [near, far] = [a, b].map(index => nodes[index].ports.length + 1);
    nodes[a].ports.push({ n: near, to: [b, far] });
    nodes[b].ports.push({ n: far, to: [a, near] });
  };
  /** @type {(length: number) => number[]} */
  const upTo = length => Array.from({ length }, (_, index) => index + 1);

  const cores = upTo(pods > 1 ? 2 : 0).map(core => add(`core-${core}`, 2));
  for (const pod of upTo(pods)) {
    const spines = upTo(2).map(spine => add(`spine-${pod}-${spine}`, 1));
    for (const spine of spines) for (const core of cores) cable(spine, core);
    for (const number of upTo(leaves)) {
      const rail = texts.push(`mlx5_${number}`) - 1;
      const leaf = add(`leaf-${pod}-${number}`, 0, { rail });
      for (const spine of spines) cable(leaf, spine);
      for (const host of upTo(hosts).map(host => `gpu${pod}-${host}`)) {
        const adapter = add(`${host} ${texts[rail]}`, null, { rail, host: texts.push(host) - 1 });
        cable(adapter, leaf);
        Object.assign(nodes[adapter].ports[0], { guid: guid(2 * adapter + 1), lids: [4 * adapter, 4 * adapter + 3] });
      }
    }
  }
  return load({ nodes, texts, summary: [], findings: [], failures: [], skipped: [], unjudged: [], tables: [] });
}
