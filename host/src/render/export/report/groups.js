// Which switches the picture frames together, and what each frame is called.

import { census, count, grouped, naturally, role } from './words.js';

/** @type {(node: FabricNode) => FabricNode[]} */
const switchesAround = node => node.ports.flatMap(({ peer }) => (peer?.node.kind === 'switch' ? [peer.node] : []));

/**
 * The switch that a node is drawn under: the first that it is cabled to.
 * @type {(node: FabricNode) => FabricNode | undefined}
 */
export const homeOf = node => (node.kind === 'switch' ? undefined : switchesAround(node)[0]);

/**
 * What hangs from each switch. An aggregation node is inside its switch, and is not drawn apart.
 * @type {(nodes: FabricNode[]) => Map<FabricNode | undefined, FabricNode[]>}
 */
export const hangers = nodes =>
  grouped(
    nodes.filter(node => node.kind === 'adapter' || node.kind === 'router'),
    homeOf,
  );

/** @type {(node: FabricNode) => number} */
const tierOf = node => node.tier ?? 0;

/**
 * The sets of leaves and spines that reach each other without a core switch.
 * @type {(switches: FabricNode[]) => FabricNode[][]}
 */
function pods(switches) {
  const left = new Set(switches.filter(node => tierOf(node) < 2));
  const found = [];
  for (const first of [...left].sort((a, b) => tierOf(a) - tierOf(b))) {
    if (!left.delete(first)) continue;
    const pod = [first];
    for (const node of pod) pod.push(...switchesAround(node).filter(other => left.delete(other)));
    found.push(pod);
  }
  return found;
}

/**
 * The item that comes most often.
 * @template T
 * @param {T[]} items
 * @returns {T | undefined}
 */
const commonest = items => [...grouped(items, item => item)].sort(([, a], [, b]) => b.length - a.length)[0]?.[0];

/**
 * The leaves of each named host.
 * @type {(nodes: FabricNode[]) => FabricNode[][]}
 */
function leavesOfHosts(nodes) {
  const hosts = grouped(
    nodes.filter(node => node.host),
    node => node.host,
  );
  return [...hosts.values()].map(adapters => [...new Set(adapters.flatMap(switchesAround))]);
}

/** @type {(nodes: FabricNode[]) => string} */
const keyOf = nodes => `${[...new Set(nodes.map(node => node.guid))].sort()}`;

/**
 * Leaves by the hosts that they share, one leaf for each rail, or else by the spines that they share.
 * @type {(nodes: FabricNode[]) => FabricNode[][]}
 */
function leafSets(nodes) {
  const leaves = nodes.filter(node => node.tier === 0);
  const served = grouped(
    leavesOfHosts(nodes).flatMap(own => own.map(leaf => ({ leaf, key: keyOf(own) }))),
    it => it.leaf,
  );
  /** @type {((leaf: FabricNode) => unknown)[]} */
  const keys = [leaf => commonest((served.get(leaf) ?? []).map(it => it.key)), leaf => keyOf(switchesAround(leaf))];
  const ways = keys.map(key => [...grouped(leaves, key).values()]);
  return ways.find(sets => sets.length > 1 && 2 * sets.length <= leaves.length) ?? [leaves];
}

/** @type {(members: FabricNode[]) => FabricNode[][]} */
function rowsOf(members) {
  const rows = [...grouped(members, tierOf)].sort(([a], [b]) => b - a);
  return rows.map(([, row]) => row.sort((a, b) => naturally(a.name, b.name)));
}

/** @type {(row: FabricNode[]) => string} */
const span = row => [...new Set([row[0].name, row[row.length - 1].name])].join(' … ');

/** @type {(nodes: FabricNode[]) => Group[]} */
export function groupsOf(nodes) {
  const below = hangers(nodes);
  const switches = nodes.filter(node => node.kind === 'switch');
  const inPods = switches.some(node => tierOf(node) >= 2) ? pods(switches) : [];
  const sets = inPods.length > 1 ? inPods : leafSets(nodes);
  const upper = rowsOf(switches.filter(node => tierOf(node) >= (inPods.length > 1 ? 2 : 1)));
  const lower = [...sets, below.get(undefined) ?? []].filter(set => set.length).map(rowsOf);
  /** @type {(rows: FabricNode[][]) => string} */
  const counted = rows => census(rows.flat().flatMap(node => [node, ...(below.get(node) ?? [])]));

  const bands = upper.map(row => {
    const all = counted([row]);
    return { rows: [row], isUpper: true, captions: [`${all} · ${span(row)}`, all, role(row[0])] };
  });
  const frames = lower.map((rows, index) => {
    const lowest = rows[rows.length - 1];
    const rails = new Set(lowest.filter(leaf => !leaf.absence).map(leaf => leaf.rail));
    const rail = rails.size === 1 ? [...rails][0] : undefined;
    const title = [lower.length > 1 && `Group ${index + 1}`, rail && `rail ${rail}`].filter(Boolean).join(', ');
    const [all, few] = [counted(rows), census(lowest)];
    const parts = [
      [title, all, span(lowest)],
      [title, all],
      [title, few],
      [rail ?? title],
      [title ? `${index + 1}` : few],
    ];
    return { rows, isUpper: false, captions: parts.map(part => part.filter(Boolean).join(' · ')).filter(Boolean) };
  });
  return [...bands, ...frames];
}

/**
 * One line that counts the tiers, groups and rails.
 * @type {(nodes: FabricNode[], groups: Group[]) => string}
 */
export function overview(nodes, groups) {
  const adapters = nodes.filter(node => node.kind === 'adapter' && !node.absence);
  const hosts = new Set(adapters.flatMap(node => node.host ?? [])).size;
  const frames = groups.filter(group => !group.isUpper).length;
  // Hosts may call one rail by different names, so rails are counted by the leaves of a usual host.
  const rails = commonest(leavesOfHosts(adapters).map(leaves => leaves.length)) ?? 0;
  const names = [...new Set(nodes.flatMap(node => (node.kind === 'switch' && node.rail) || []))].sort(naturally);
  const parts = [
    census(nodes),
    hosts && hosts !== adapters.length && count(hosts, 'named host'),
    frames > 1 && count(frames, 'group'),
    rails > 1 && names.length > 1 && `${count(rails, 'rail')}, named ${names.join(', ')}`,
  ];
  return parts.filter(Boolean).join(' · ');
}
