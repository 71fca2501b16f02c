'use strict';

/**
 * @typedef {object} FabricNode
 * @property {string} name
 * @property {string} guid
 * @property {'switch' | 'adapter' | 'router' | 'aggregation'} kind
 * @property {?number} tier Null unless it is a switch.
 * @property {{number: number, lid: ?number, peer?: FabricNode, peerPort: ?number, cells: string[]}[]} ports
 * @property {FabricNode} [leaf] The switch that it is drawn under, unless it is one.
 * @property {{x: number, y: number, width: number, height: number}} [at] Its place, once it has one.
 */

const data = JSON.parse(document.getElementById('data').textContent);
/** @type {FabricNode[]} */
const nodes = data.nodes;
const byGuid = new Map(nodes.map(node => [node.guid, node]));

for (const node of nodes) {
  node.findings = [];
  node.ports = node.ports.map(([number, lid, peer, peerPort, cells]) =>
    ({ number, lid, peer: nodes[peer], peerPort, cells: cells.map(index => data.texts[index]) }));
}

// Errors come first, so the first mark is the gravest.
for (const finding of data.findings) {
  for (const site of [finding.ends, ...finding.also_at, ...finding.hops]) {
    for (const spot of site) {
      const node = byGuid.get(spot.guid);
      if (!node) continue;
      const port = node.ports.find(port => port.number === spot.port);
      if (port) port.tone ??= finding.severity;
      if (!port?.peer || node.kind !== 'switch') node.tone ??= finding.severity;
      if (node.findings.at(-1) !== finding) node.findings.push(finding);
    }
  }
}

// Each host is folded into the first switch that it is cabled to.
const switches = nodes.filter(node => node.kind === 'switch');
const hosts = nodes.filter(node => node.kind !== 'switch');
for (const node of switches) node.hosts = [];
for (const host of hosts) {
  host.leaf = host.ports.find(port => port.peer?.kind === 'switch')?.peer;
  host.leaf?.hosts.push(host);
}

function search(text) {
  const wanted = text.trim().toLowerCase();
  const isExact = node => node.name.toLowerCase().split(' ')[0] === wanted || node.ports.some(port => port.lid === Number(wanted));
  const isGuid = node => wanted.length >= 6 && node.guid.includes(wanted);
  const found = nodes.filter(node => isExact(node) || node.name.toLowerCase().includes(wanted) || isGuid(node));
  return found.sort((a, b) => isExact(b) - isExact(a));
}
