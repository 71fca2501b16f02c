'use strict';

/** @typedef {'error' | 'warning'} Tone */
/** @typedef {{x: number, y: number, width: number, height: number, room?: number}} Place */

/**
 * @typedef {object} FabricPort
 * @property {number} number
 * @property {?number} lid
 * @property {FabricNode} [peer]
 * @property {?number} peerPort
 * @property {string[]} cells
 * @property {Tone} [tone] That of its gravest finding.
 */

/**
 * @typedef {object} FabricNode
 * @property {string} name
 * @property {string} guid
 * @property {'switch' | 'adapter' | 'router' | 'aggregation'} kind
 * @property {?number} tier Null unless it is a switch.
 * @property {FabricPort[]} ports
 * @property {{severity: Tone, title: string, evidence: string}[]} findings
 * @property {Tone} [tone] That of its gravest finding.
 * @property {FabricNode} [leaf] The switch that it is drawn under, unless it is one.
 * @property {FabricNode[]} [hosts] Those that are drawn under it, if it is a switch.
 * @property {number} [order] What its row is sorted by.
 * @property {Place} [at] Its place, once it has one.
 * @property {Place} [fold] The one block that stands for its hosts, if they are folded.
 * @property {Element} [box] What is drawn for it.
 */

const data = JSON.parse(document.getElementById('data').textContent);
/** @type {FabricNode[]} */
const nodes = data.nodes;
const byGuid = new Map(nodes.map(node => [node.guid, node]));

// In the page's data, each port is still a list.
for (const node of data.nodes) {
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

// biome-ignore lint/correctness/noUnusedVariables: page.js calls it
function search(text) {
  const wanted = text.trim().toLowerCase();
  const isExact = node => node.name.toLowerCase().split(' ')[0] === wanted || node.ports.some(port => port.lid === Number(wanted));
  const isGuid = node => wanted.length >= 6 && node.guid.includes(wanted);
  const found = nodes.filter(node => isExact(node) || node.name.toLowerCase().includes(wanted) || isGuid(node));
  return found.sort((a, b) => isExact(b) - isExact(a));
}
