// Where each node stands, so that the whole fabric is as large as a given room allows.

import { hangers, homeOf } from './groups.js';

// In the layout's own units, which the view scales.
const SLOT = 110;
const SWITCH = { width: 100, height: 28 };
const MARGIN = 14;
const TIER_GAP = 64;
/** In pixels, since its text does not scale. */
export const CAPTION = 18;
const LARGEST_SCALE = 1.2;

/** @typedef {Map<FabricNode | undefined, FabricNode[]>} Below */

/**
 * The grid of the nodes that hang from each switch of a row. A cell has the shape of a name.
 * @type {(row: FabricNode[], below: Below) => {columns: number, width: number, height: number, depth: number}}
 */
function gridOf(row, below) {
  const most = Math.max(...row.map(node => below.get(node)?.length ?? 0));
  const columns = most <= (below.size > 4 ? 8 : 16) ? 1 : most <= 48 ? 2 : 3;
  const width = SWITCH.width / columns;
  const height = width / 5;
  return { columns, width, height, depth: most ? MARGIN / 2 + Math.ceil(most / columns) * height : 0 };
}

/**
 * The size of a group with at most `slots` switches in a line.
 * @param {Group} group
 * @param {number} slots
 * @param {number[]} depths Of what hangs from each row.
 */
function measure(group, slots, depths) {
  const longest = Math.max(...group.rows.map(row => row.length));
  const across = Math.ceil(longest / Math.ceil(longest / slots));
  const rows = group.rows.map((row, index) => ({
    lines: Math.ceil(row.length / across),
    step: SWITCH.height + depths[index] + MARGIN,
  }));
  const height = rows.reduce((sum, row) => sum + row.lines * row.step, (rows.length - 1) * TIER_GAP + MARGIN / 2);
  return { group, rows, width: across * SLOT + MARGIN, height, wraps: longest > across };
}

/**
 * Sets the groups in lines, as words are.
 * @param {ReturnType<typeof measure>[]} cards
 * @param {number} limit
 */
function flow(cards, limit) {
  /** @type {{cards: typeof cards, width: number, height: number, gap: number}[]} */
  const lines = [];
  for (const card of cards) {
    let line = lines.at(-1);
    if (!line || line.cards[0].group.isUpper || line.width + MARGIN + card.width > limit) {
      line = { cards: [], width: -MARGIN, height: 0, gap: card.group.isUpper ? TIER_GAP : MARGIN };
      lines.push(line);
    }
    line.cards.push(card);
    line.width += MARGIN + card.width;
    line.height = Math.max(line.height, card.height);
  }
  const width = Math.max(...lines.map(line => line.width));
  return { lines, width, height: lines.reduce((sum, line) => sum + line.height + line.gap, 0) };
}

/**
 * Tries lines of every length, and takes the one that shows the nodes largest.
 * @param {Group[]} groups
 * @param {Below} below
 * @param {{width: number, height: number}} room
 */
function bestFlow(groups, below, room) {
  const depths = groups.map(group => group.rows.map(row => gridOf(row, below).depth));
  const most = groups.reduce((sum, group) => sum + 1 + Math.max(...group.rows.map(row => row.length)), 0);
  const tries = [];
  for (let slots = 2; slots < 2 * most; slots = Math.ceil(slots * 1.05)) {
    const cards = groups.map((group, index) => measure(group, slots, depths[index]));
    const made = flow(cards, slots * SLOT + MARGIN);
    const upright = (room.height - made.lines.length * CAPTION) / made.height;
    const scale = Math.min(LARGEST_SCALE, room.width / made.width, upright);
    const wraps = cards.some(card => card.wraps && !card.group.isUpper);
    const isFlat =
      !cards.some(card => card.wraps) && made.lines.filter(line => !line.cards[0].group.isUpper).length === 1;
    // A tier in one line is easier to read, and is worth some size.
    tries.push({ ...made, scale, isFlat, worth: scale * (isFlat ? 1.5 : wraps ? 0.75 : 1) });
  }
  return tries.reduce((best, next) => (next.worth >= best.worth ? next : best));
}

/** @type {(layout: Layout, node: FabricNode, box: Box, hanging: FabricNode[], grid: ReturnType<typeof gridOf>) => void} */
function placeSwitch(layout, node, box, hanging, grid) {
  layout.boxes.set(node, box);
  if (!hanging.length) return;
  const top = box.y + box.height + MARGIN / 2;
  const width = box.width / grid.columns;
  layout.blocks.set(node, { ...box, y: top, height: Math.ceil(hanging.length / grid.columns) * grid.height });
  hanging.forEach((host, index) => {
    const [x, y] = [box.x + (index % grid.columns) * width, top + Math.floor(index / grid.columns) * grid.height];
    layout.boxes.set(host, { x: x + 0.5, y, width: width - 1, height: grid.height * 0.9 });
  });
}

/** @type {(layout: Layout, card: ReturnType<typeof measure>, frame: Box, below: Below, stretch: number) => void} */
function placeGroup(layout, card, frame, below, stretch) {
  let top = frame.y + CAPTION / layout.scale + MARGIN / 2;
  card.group.rows.forEach((row, level) => {
    const { lines, step } = card.rows[level];
    const across = Math.ceil(row.length / lines);
    const [slot, width, grid] = [(frame.width - MARGIN) / across, SWITCH.width * stretch, gridOf(row, below)];
    row.forEach((node, index) => {
      const x = frame.x + MARGIN / 2 + ((index % across) + 0.5) * slot - width / 2;
      const box = { x, y: top + Math.floor(index / across) * step, width, height: SWITCH.height };
      placeSwitch(layout, node, box, below.get(node) ?? [], grid);
      layout.frameOf.set(node, layout.frames.length);
    });
    top += lines * step + TIER_GAP;
  });
  layout.frames.push({ group: card.group, box: frame });
}

/** @type {(nodes: FabricNode[], groups: Group[], room: {width: number, height: number}) => Layout} */
export function arrange(nodes, groups, room) {
  const below = hangers(nodes);
  const { lines, width, scale, isFlat } = bestFlow(groups, below, room);
  // Width that is left over goes to the names.
  const stretch = Math.min(1.7, room.width / (width * scale));
  /** @type {Layout} */
  const layout = {
    width: width * stretch,
    height: 0,
    scale,
    isFlat,
    frames: [],
    boxes: new Map(),
    blocks: new Map(),
    frameOf: new Map(),
  };
  for (const line of lines) {
    const height = line.height + CAPTION / scale;
    const { isUpper } = line.cards[0].group;
    let x = isUpper ? 0 : (width - line.width) / 2;
    for (const card of line.cards) {
      const frame = { x: x * stretch, y: layout.height, width: (isUpper ? width : card.width) * stretch, height };
      placeGroup(layout, card, frame, below, stretch);
      x += card.width + MARGIN;
    }
    layout.height += height + line.gap;
  }
  return layout;
}

/**
 * Where a node is. An aggregation node is where its switch is.
 * @type {(layout: Layout, node: FabricNode) => Box | undefined}
 */
export const boxOf = (layout, node) => layout.boxes.get(node) ?? layout.boxes.get(homeOf(node) ?? node);
