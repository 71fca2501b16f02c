// How things are called and ordered.

/** Puts `leaf-2` before `leaf-10`. */
export const naturally = new Intl.Collator('en', { numeric: true }).compare;

/** @type {Record<Tone, string>} */
export const TONE_WORDS = {
  error: 'error',
  warning: 'warning',
  silent: 'no answer',
  gone: 'gone',
  notice: 'notice',
};

/** The gravest first. */
export const TONES = /** @type {Tone[]} */ (Object.keys(TONE_WORDS));

/** @type {(one: Tone | undefined, other: Tone | undefined) => Tone | undefined} */
export const graver = (one, other) =>
  one && other ? TONES.find(tone => tone === one || tone === other) : (one ?? other);

/** @type {(number: number, noun: string) => string} */
export function count(number, noun) {
  const plural = noun.replace(/leaf$/, 'leave').replace(/ch$/, 'che');
  return `${number.toLocaleString('en')} ${number === 1 ? noun : `${plural}s`}`;
}

/** @type {(node: FabricNode) => string} */
export function role(node) {
  if (node.tier === null) return node.kind === 'aggregation' ? 'aggregation node' : node.kind;
  return ['leaf', 'spine', 'core switch'][node.tier] ?? `tier ${node.tier + 1} switch`;
}

/**
 * @template T, K
 * @param {Iterable<T>} items
 * @param {(item: T) => K} keyOf
 * @returns {Map<K, T[]>}
 */
export function grouped(items, keyOf) {
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    (groups.get(key) ?? groups.set(key, []).get(key)).push(item);
  }
  return groups;
}

/**
 * Such as "2 spines, 4 leaves, 17 adapters".
 * @type {(nodes: FabricNode[]) => string}
 */
export function census(nodes) {
  const present = nodes.filter(node => !node.absence).sort((a, b) => (b.tier ?? -1) - (a.tier ?? -1));
  const counts = [...grouped(present, role)].map(([noun, alike]) => count(alike.length, noun));
  const absent = nodes.length - present.length;
  return [...counts, ...(absent ? [`${count(absent, 'node')} missing`] : [])].join(', ');
}

/** @type {(port: Port) => string} */
export const portNumber = port => (port.label ? `${port.number} (${port.label})` : `${port.number}`);

/** @type {(port: Port) => string} */
export const portName = port => `${port.node.name} port ${portNumber(port)}`;

/** @type {(lids: [number, number]) => string} */
export const lidRange = ([first, last]) => (first === last ? `${first}` : `${first} to ${last}`);
