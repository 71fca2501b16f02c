// Finds nodes by anything that a log, a label or another tool may call them.

import { portOf } from './fabric.js';
import { lidRange, portNumber } from './words.js';

/**
 * The hex digits of a GUID, or of a part of one, and whether they are the end of a GID.
 * @type {(text: string) => {digits: string, isGid: boolean} | undefined}
 */
function guidIn(text) {
  const bare = text.replace(/^[a-z_ ]*gu?id[\s:=]*/, '').replaceAll('0x', '');
  if (!/^[0-9a-f:]+$/.test(bare)) {
    // Among other words, as in "H-0002c90300001234"[1] or S2c90300001234/U1.
    const digits = bare.match(/[0-9a-f]{13,16}/g)?.at(-1);
    return digits ? { digits, isGid: false } : undefined;
  }
  /** @type {(groups: string[]) => string} */
  const padded = groups => groups.map(group => group.padStart(4, '0')).join('');
  // `::` stands for groups of zeros.
  if (bare.includes('::')) {
    const [head, tail] = bare.split('::').map(half => padded(half.split(':').filter(Boolean)));
    return { digits: (head + tail.padStart(32 - head.length, '0')).slice(16), isGid: true };
  }
  const groups = bare.split(':');
  const digits = groups.length === 1 || groups.every(group => group.length === 2) ? groups.join('') : padded(groups);
  // A GID ends in its port's GUID, and an IPoIB address in its GID.
  if (digits.length === 32 || digits.length === 40) return { digits: digits.slice(-16), isGid: true };
  return digits.length >= 6 ? { digits, isGid: false } : undefined;
}

/** @typedef {(node: FabricNode) => Match | undefined} Matcher */

/** @type {(text: string) => Matcher} */
function byGuid(text) {
  const wanted = guidIn(text);
  const number = Number(/(?:\[|\/p| port )(\d+)\]?$/.exec(text)?.[1]);
  return node => {
    if (!wanted || !node.hasRealGuid) return undefined;
    const from = wanted.isGid ? 'GID, by ' : '';
    const named = portOf(node, number);
    if (node.guid.includes(wanted.digits)) return { node, port: named, why: `${from}GUID ${node.guid}` };
    const port = node.ports.find(port => port.guid?.includes(wanted.digits));
    return port && { node, port, why: `${from}GUID ${port.guid} of port ${port.number}` };
  };
}

/** @type {(text: string) => Matcher} */
function byLid(text) {
  const lid = Number(/^(?:[a-z_ ]*lid[\s:=]*)?(\d+|0x[0-9a-f]{1,8})(?:-\d+)?$/.exec(text)?.[1]);
  return node => {
    const port = lid ? node.ports.find(({ lids }) => lids && lids[0] <= lid && lid <= lids[1]) : undefined;
    if (!port?.lids) return undefined;
    const range = port.lids[0] === port.lids[1] ? '' : `, one of ${lidRange(port.lids)}`;
    return { node, port: node.kind === 'switch' ? undefined : port, why: `LID ${lid}${range}` };
  };
}

/** @type {(text: string) => Matcher} */
function byWholeName(text) {
  return node => ([node.name, node.host].some(name => name?.toLowerCase() === text) ? { node, why: '' } : undefined);
}

/**
 * For a place as madcap prints it, such as "leaf-1 port 43 (22/1)".
 * @type {(text: string) => Matcher}
 */
function byPort(text) {
  const [, name, number] = /^(.+?)(?: port |[: ])(\d[\d/]*)(?: \(.*\))?$/.exec(text) ?? [];
  return node => {
    if (node.name.toLowerCase() !== name) return undefined;
    const port = node.ports.find(port => [`${port.number}`, port.label].includes(number));
    return port && { node, port, why: `port ${portNumber(port)}` };
  };
}

/** @type {(text: string) => Matcher} */
function byPartOfName(text) {
  return node => {
    if (node.name.toLowerCase().includes(text)) return { node, why: '' };
    return node.description?.toLowerCase().includes(text)
      ? { node, why: `description ${node.description}` }
      : undefined;
  };
}

/** @type {(text: string) => Matcher} */
function byLabel(text) {
  /** @type {(facts: [string, string][]) => string | undefined} */
  const label = facts =>
    facts
      .find(([title, value]) => ['Serial', 'Plan'].includes(title) && value.toLowerCase().includes(text))
      ?.join(': ');
  return node => {
    if (text.length < 3) return undefined;
    const own = label(node.facts);
    if (own) return { node, why: own };
    const port = node.ports.find(port => label(port.cable));
    return port && { node, port, why: `${label(port.cable)}, at port ${portNumber(port)}` };
  };
}

/**
 * Each node once, the surest matches first.
 * @type {(nodes: FabricNode[], typed: string) => Match[]}
 */
export function search(nodes, typed) {
  const text = typed.trim().toLowerCase();
  if (!text) return [];
  /** @type {Map<FabricNode, Match>} */
  const found = new Map();
  for (const matcher of [byWholeName, byPort, byLid, byPartOfName, byGuid, byLabel].map(by => by(text))) {
    for (const node of nodes) {
      const match = found.has(node) ? undefined : matcher(node);
      if (match) found.set(node, match);
    }
  }
  return [...found.values()];
}
