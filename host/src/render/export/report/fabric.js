// Turns the page's data into nodes and ports that point to each other, and marks them.

import { graver, portName } from './words.js';

/** @type {(node: FabricNode, number: number | null) => Port | undefined} */
export function portOf(node, number) {
  const usual = node.ports[number ?? -1];
  return usual?.number === number ? usual : node.ports.find(port => port.number === number);
}

/** @type {(data: NodeData, texts: string[]) => FabricNode} */
function makeNode(data, texts) {
  /** @type {(index?: number) => string | undefined} */
  const text = index => (index === undefined ? undefined : texts[index]);
  /** @type {(pair: [number, number]) => [string, string]} */
  const titled = ([title, value]) => [texts[title], texts[value]];
  const absence = data.absence?.[0];
  const tone = absence === 'replaced' ? undefined : absence;
  /** @type {FabricNode} */
  const node = {
    name: data.name,
    guid: data.guid,
    hasRealGuid: !data.made_up_guid,
    kind: data.kind,
    tier: data.tier,
    description: data.description,
    host: text(data.host),
    rail: text(data.rail),
    absence: text(data.absence?.[1]),
    facts: data.facts.map(titled),
    ports: [],
    findings: [],
    failures: [],
    isReplaced: absence === 'replaced',
    tone,
    ownTone: tone,
  };
  node.ports = data.ports.map(port => ({
    node,
    number: port.n,
    label: text(port.label),
    guid: port.guid,
    lids: port.lids,
    peer: undefined,
    silence: text(port.silence),
    values: port.is?.map(index => texts[index]),
    cable: port.cable?.map(titled) ?? [],
  }));
  return node;
}

/** @type {(place: Place, tone: Tone, isOfLink: boolean) => void} */
function markPlace({ node, port }, tone, isOfLink) {
  if (!node) return;
  if (port) port.tone = graver(port.tone, tone);
  node.tone = graver(node.tone, tone);
  if (!isOfLink) node.ownTone = graver(node.ownTone, tone);
}

/** @type {(finding: Finding) => void} */
function attachFinding(finding) {
  for (const place of [...finding.places, ...finding.hops].flat()) {
    const { node, port } = place;
    if (node && node.findings.at(-1) !== finding) node.findings.push(finding);
    if (port && port.findings?.at(-1) !== finding) port.findings = [...(port.findings ?? []), finding];
    if (finding.accepted === null) markPlace(place, finding.severity, Boolean(port?.peer));
  }
}

/** @type {(failure: Failure) => void} */
function attachFailure(failure) {
  for (const place of failure.places) {
    if (place.node?.failures.at(-1) !== failure) place.node?.failures.push(failure);
    markPlace(place, 'silent', failure.of_neighbour);
  }
}

/** @type {(data: Data) => Fabric} */
export function load(data) {
  const { texts } = data;
  const nodes = data.nodes.map(node => makeNode(node, texts));
  nodes.forEach((node, index) => {
    data.nodes[index].ports.forEach(({ to }, position) => {
      const port = node.ports[position];
      port.peer = to && portOf(nodes[to[0]], to[1]);
      if (node.absence && port.peer && !port.peer.node.absence) port.peer.formerPeer = port;
    });
  });
  /** @type {(place: PlaceData) => Place} */
  const place = given => {
    if (typeof given === 'number') return { text: texts[given] };
    const [index, number, called] = given;
    const node = nodes[index];
    const port = portOf(node, number);
    const own = port ? portName(port) : number === null ? node.name : `${node.name} port ${number}`;
    return { node, port, text: called === undefined ? own : texts[called] };
  };
  const findings = data.findings.map((finding, index) => ({
    ...finding,
    number: index + 1,
    places: finding.places.map(ends => ends.map(place)),
    hops: finding.hops.map(ends => ends.map(place)),
    named: finding.named.map(place),
  }));
  const failures = data.failures.map(failure => ({ ...failure, places: failure.places.map(place) }));
  findings.forEach(attachFinding);
  failures.forEach(attachFailure);
  return {
    nodes,
    byGuid: new Map(nodes.map(node => [node.guid, node])),
    findings,
    failures,
    cell: cell => (typeof cell === 'number' ? texts[cell] : cell.map(place)),
  };
}
