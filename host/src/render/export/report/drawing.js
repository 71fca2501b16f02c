// Draws what a view shows of a layout. Text and signs keep their size, so zooming reveals names.

import { boxOf, CAPTION } from './layout.js';
import { TONES } from './words.js';

/** Above this many, links are a blur, and slow to draw. */
const MOST_LINKS = 1500;
/** The mean width of a letter, in pixels. */
const LETTER = 6.4;
/** A name is squeezed this far before it is cut. */
const NARROWEST = 5.2;

/** @typedef {[number, number]} Point */
/** @typedef {{at: Point, tone: Tone, choice: Choice}} Mark */

/**
 * An outline, and the sign inside it. Each tone has a shape of its own.
 * @type {Partial<Record<Tone, [string, string]>>}
 */
const SIGNS = {
  error: ['M-3-7h6l4 4v6l-4 4h-6l-4-4v-6z', 'M-3-3l6 6m0-6l-6 6'],
  warning: ['M0-8l8 14h-16z', 'M0-3v4m0 2.5v.5'],
  silent: ['M-7 0a7 7 0 1 0 14 0a7 7 0 1 0-14 0', 'M-2.5-2a2.5 2.3 0 1 1 2.5 2.3v1m0 2.5v.5'],
  gone: ['M-6-6h12v12h-12z', 'M-3 0h6'],
};

/** @type {(parent: Element, tag: string, attributes: Record<string, string | number>, text?: string) => Element} */
export function shape(parent, tag, attributes, text = '') {
  const made = document.createElementNS('http://www.w3.org/2000/svg', tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, `${value}`);
  made.textContent = text;
  return parent.appendChild(made);
}

/** @type {(view: View, box: Box) => Box} */
export const onScreen = ({ scale, x, y }, box) => ({
  x: box.x * scale + x,
  y: box.y * scale + y,
  width: box.width * scale,
  height: box.height * scale,
});

/** @type {(view: View, box: Box) => boolean} */
export const isInView = (view, { x, y, width, height }) =>
  x < view.width && y < view.height && x + width > 0 && y + height > 0;

/** @type {(box: Box) => string} */
const outline = ({ x, y, width, height }) =>
  `M${x.toFixed(1)} ${y.toFixed(1)}h${width.toFixed(1)}v${height.toFixed(1)}h${-width.toFixed(1)}z`;

/**
 * The ends and the middle of a port's link on the screen.
 * @type {(layout: Layout, view: View, port: Port) => {path: string, middle: Point} | undefined}
 */
function course(layout, view, { node, peer }) {
  const [one, other] = [boxOf(layout, node), peer && boxOf(layout, peer.node)];
  if (!one || !other || one === other) return undefined;
  const [a, b] = (one.y <= other.y ? [one, other] : [other, one]).map(box => onScreen(view, box));
  const isLevel = a.y === b.y;
  const [x1, y1, x2, y2] = [a.x + a.width / 2, isLevel ? a.y : a.y + a.height, b.x + b.width / 2, b.y].map(Math.round);
  const rise = isLevel ? Math.min(24 * view.scale, Math.abs(x2 - x1) / 14) : 0;
  /** @type {Point} */
  const middle = [(x1 + x2) / 2, (y1 + y2) / 2 - rise];
  return {
    path: isLevel ? `M${x1} ${y1}Q${middle[0]} ${y1 - 2 * rise} ${x2} ${y2}` : `M${x1} ${y1}L${x2} ${y2}`,
    middle,
  };
}

/**
 * A node's name, cut to a width. Switches tell apart by the ends of their names, and hosts by the beginnings.
 * @type {(node: FabricNode, width: number) => string | undefined}
 */
function fitted({ name, kind }, width) {
  const [letters, room] = [[...name], Math.floor((width - 4) / NARROWEST)];
  if (letters.length <= room) return name;
  const head = kind === 'switch' ? room >> 2 : room - 1;
  return room >= 9
    ? [...letters.slice(0, head), '…', ...letters.slice(letters.length + head + 1 - room)].join('')
    : undefined;
}

/** @type {(layer: Element, layout: Layout, view: View) => void} */
function drawFrames(layer, layout, view) {
  const boxes = layout.frames.map(({ box }) => onScreen(view, box));
  const lowest = boxes[layout.frames.findIndex(({ group }) => !group.isUpper) - 1];
  if (!layout.isFlat && lowest) {
    // One trunk stands for all uplinks of a group, and runs behind the others.
    const trunks = boxes.slice(1).map(box => `M${box.x + box.width / 2} ${box.y}V${boxes[0].y + boxes[0].height}`);
    shape(layer, 'path', { class: 'trunk', d: trunks.join('') });
  }
  for (const box of boxes.filter(box => isInView(view, box))) shape(layer, 'rect', { class: 'frame', ...box, rx: 4 });
}

/** @type {(layer: Element, layout: Layout, view: View) => void} */
function drawCaptions(layer, layout, view) {
  for (const frame of layout.frames) {
    const box = onScreen(view, frame.box);
    if (!isInView(view, box)) continue;
    // It stays in view while any of its frame is.
    const [x, y] = [Math.max(0, box.x) + 5, Math.min(Math.max(0, box.y) + CAPTION - 5, box.y + box.height)];
    const room = Math.min(view.width, box.x + box.width) - x;
    const caption = frame.group.captions.find(text => text.length * LETTER <= room);
    if (!caption) continue;
    shape(layer, 'rect', { class: 'backing', x: x - 3, y: y - 11, width: caption.length * LETTER * 0.92, height: 15 });
    shape(layer, 'text', { class: 'caption', x, y }, caption);
  }
}

/** @type {(layer: Element, layout: Layout, view: View) => void} */
function drawLinks(layer, layout, view) {
  const shown = layout.frames.map(({ box }) => isInView(view, onScreen(view, box)));
  const paths = new Set();
  for (const [node, frame] of layout.frameOf) {
    for (const port of shown[frame] && !node.absence ? node.ports : []) {
      const other = port.peer && layout.frameOf.get(port.peer.node);
      if (other === frame || (other !== undefined && layout.isFlat)) paths.add(course(layout, view, port)?.path ?? '');
    }
    if (paths.size > MOST_LINKS) return;
  }
  const opacity = Math.min(0.6, Math.max(0.12, 4 / Math.sqrt(paths.size)));
  shape(layer, 'path', { class: 'link', 'stroke-opacity': opacity, d: [...paths].join('') });
}

/** @type {(layer: Element, layout: Layout, view: View) => void} */
function drawNodes(layer, layout, view) {
  /** @type {Record<string, string[]>} */
  const paths = { block: [], adapter: [], router: [], switch: [], aggregation: [], absent: [] };
  /** @type {[FabricNode, Box][]} */
  const named = [];
  let hasTinyHosts = false;
  for (const [node, place] of layout.boxes) {
    const box = onScreen(view, place);
    if (!isInView(view, box)) continue;
    if (box.height < 2.5 && !layout.frameOf.has(node)) hasTinyHosts = true;
    else paths[node.absence ? 'absent' : node.kind].push(outline(box));
    if (box.height >= 11) named.push([node, box]);
  }
  for (const [node, block] of hasTinyHosts ? layout.blocks : [])
    paths[node.absence ? 'absent' : 'block'].push(outline(onScreen(view, block)));
  for (const [kind, outlines] of Object.entries(paths)) shape(layer, 'path', { class: kind, d: outlines.join('') });
  for (const [node, { x, y, width, height }] of named) {
    const name = fitted(node, width);
    const kind = node.absence ? 'absent' : node.kind;
    const rail = node.kind === 'switch' && height >= 27 && (node.rail?.length ?? 0) * LETTER < width && node.rail;
    const at = { class: `name on-${kind}`, x: x + width / 2, y: y + height / 2 + (rail ? -2 : 4) };
    const squeezed = { ...at, textLength: width - 4, lengthAdjust: 'spacingAndGlyphs' };
    if (name) shape(layer, 'text', name.length * LETTER > width ? squeezed : at, name);
    if (name && rail) shape(layer, 'text', { ...at, y: at.y + 12 }, rail);
  }
}

/**
 * The links that are at fault, and a mark for each of them and for each node that is.
 * @type {(nodes: FabricNode[], layout: Layout, view: View) => {marks: Mark[], links: Map<string, Tone>}}
 */
function faultsOf(nodes, layout, view) {
  /** @type {Mark[]} */
  const marks = [];
  const links = new Map();
  /** @type {(node: FabricNode, across: number, down: number) => Point} */
  const on = (node, across, down) => {
    const { x, y, width, height } = onScreen(view, /** @type {Box} */ (boxOf(layout, node)));
    return [x + width * across, y + height * down];
  };
  for (const node of nodes.filter(node => node.tone && boxOf(layout, node))) {
    const isBehindAbsent =
      node.absence && !layout.frameOf.has(node) && node.ports.every(port => port.peer?.node.absence);
    if (node.ownTone && !isBehindAbsent)
      marks.push({ at: on(node, 1, layout.frameOf.has(node) ? 0 : 0.5), tone: node.ownTone, choice: { node } });
    for (const port of node.ports) {
      const { tone, peer } = port;
      const choice = { node, port };
      if (port.silence) marks.push({ at: on(node, 0.5, 1), tone: 'silent', choice });
      if (!peer || (tone !== 'error' && tone !== 'warning')) continue;
      const host = [node, peer.node].find(end => !layout.frameOf.has(end));
      const way = course(layout, view, port);
      // Standing under its switch says that a host is cabled to it.
      if (way && !host) links.set(way.path, links.get(way.path) === 'error' ? 'error' : tone);
      marks.push({ at: host || !way ? on(host ?? node, 1, 0.5) : way.middle, tone, choice });
    }
  }
  return { marks: marks.filter(mark => SIGNS[mark.tone]), links };
}

/**
 * Returns the marks that it drew, so that they can be selected.
 * @type {(layer: Element, nodes: FabricNode[], layout: Layout, view: View) => Mark[]}
 */
export function drawFabric(layer, nodes, layout, view) {
  layer.replaceChildren();
  drawFrames(layer, layout, view);
  drawLinks(layer, layout, view);
  drawNodes(layer, layout, view);
  const { marks, links } = faultsOf(nodes, layout, view);
  for (const tone of ['warning', 'error']) {
    shape(layer, 'path', {
      class: `fault ${tone}`,
      d: [...links].flatMap(([path, own]) => (own === tone ? [path] : [])).join(''),
    });
  }
  drawCaptions(layer, layout, view);
  // Of marks that would cover each other, the gravest is drawn.
  marks.sort((a, b) => TONES.indexOf(b.tone) - TONES.indexOf(a.tone));
  const spots = new Map(marks.map(mark => [`${mark.at.map(value => Math.round(value / 9))}`, mark]));
  const drawn = [...spots.values()].filter(({ at: [x, y] }) => isInView(view, { x, y, width: 1, height: 1 }));
  for (const { at, tone } of drawn.sort((a, b) => TONES.indexOf(b.tone) - TONES.indexOf(a.tone))) {
    const mark = shape(layer, 'g', { class: `mark ${tone}`, transform: `translate(${at})` });
    for (const d of SIGNS[tone] ?? []) shape(mark, 'path', { d });
  }
  return drawn;
}

/** @type {(layer: Element, layout: Layout, view: View, choice: Choice) => void} */
export function drawChoice(layer, layout, view, { node, port, finding }) {
  layer.replaceChildren();
  const places = finding ? [...finding.places, ...finding.hops].flat() : [{ node, port }];
  const ports =
    node && !port
      ? node.ports.filter(it => node.kind !== 'switch' || it.peer?.node.kind === 'switch')
      : places.flatMap(it => it.port ?? []);
  shape(layer, 'path', { class: 'chosen-link', d: ports.map(it => course(layout, view, it)?.path ?? '').join('') });
  const boxes = places.flatMap(it => (it.node && boxOf(layout, it.node)) || []).map(box => onScreen(view, box));
  const rings = boxes.map(({ x, y, width, height }) =>
    outline({ x: x - 2, y: y - 2, width: width + 4, height: height + 4 }),
  );
  shape(layer, 'path', { class: 'chosen', d: rings.join('') });
  const [box] = boxes;
  if (node && box && (box.height < 11 || fitted(node, box.width) !== node.name)) {
    const half = (node.name.length * LETTER) / 2 + 8;
    const x = Math.min(Math.max(box.x + box.width / 2, half), view.width - half);
    if (isInView(view, box)) shape(layer, 'text', { class: 'tag', x, y: box.y - 7 }, node.name);
  }
}
