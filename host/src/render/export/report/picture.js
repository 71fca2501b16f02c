const picture = document.getElementById('picture');
const scroller = document.getElementById('scroller');

// Above this many hosts, each leaf gets one block for all of its own.
const SINGLE_HOSTS = 2000;
const isFolded = hosts.length > SINGLE_HOSTS;
const SWITCH_HEIGHT = 22;

function shape(tag, attributes, text) {
  const made = document.createElementNS(picture.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  if (text) made.textContent = text;
  return picture.appendChild(made);
}

function box(node, x, y, width, height, tone, title) {
  const made = shape('rect', { x: x - width / 2, y, width, height, rx: Math.min(3, width / 4), class: tone ?? '' });
  made.appendChild(document.createElementNS(picture.namespaceURI, 'title')).textContent = title;
  made.addEventListener('click', () => select(node));
  return made;
}

function cable(node, port) {
  const [a, b] = [node, port.peer].map(end => end.at);
  if (!a || !b || a === b) return '';
  if (a.y === b.y) return `M${a.x} ${a.y}Q${(a.x + b.x) / 2} ${a.y - 50} ${b.x} ${b.y}`;
  const [upper, lower] = a.y < b.y ? [a, b] : [b, a];
  return `M${upper.x} ${upper.y + upper.height}L${lower.x} ${lower.y}`;
}

/**
 * The rows of the picture, from the bottom. A host without a switch stands among the leaves.
 * @returns {FabricNode[][]}
 */
function rows() {
  /** @type {FabricNode[][]} */
  const tiers = [];
  for (const node of [...switches, ...hosts.filter(host => !host.leaf)]) {
    tiers[node.tier ?? 0] ??= [];
    tiers[node.tier ?? 0].push(node);
  }
  // This drops the holes of tiers that have no switch.
  return tiers.filter(tier => tier.length);
}

// Leaves keep the order of their names. A switch above goes over the middle of those below it.
function arrange() {
  const tiers = rows();
  const widest = Math.max(0, ...tiers.map(tier => tier.length));
  const width = Math.max(scroller.clientWidth, widest * 12);
  const gap = switches.length > 50 ? 140 : 100;
  tiers.forEach((tier, level) => {
    for (const node of tier) {
      // So far, only the rows below have their places.
      const below = node.ports.filter(port => port.peer?.at).map(port => port.peer.at.x);
      node.order = below.reduce((sum, x) => sum + x, 0) / (below.length || 1);
    }
    tier.sort((a, b) => Math.round(a.order - b.order));
    const room = width / tier.length;
    tier.forEach((node, index) => {
      const y = 30 + (tiers.length - 1 - level) * gap;
      node.at = { x: Math.round((index + 0.5) * room), y, height: SWITCH_HEIGHT, width: Math.min(130, room * 0.85), room };
    });
  });
  let height = 30 + (tiers.length - 1) * gap + SWITCH_HEIGHT;
  for (const leaf of switches) {
    const size = hosts.length <= 100 ? 22 : Math.max(6, Math.min(12, Math.floor(leaf.at.width / 2)));
    const columns = Math.min(leaf.hosts.length, Math.max(1, Math.floor(leaf.at.room * 0.9 / size)));
    const top = leaf.at.y + SWITCH_HEIGHT + (hosts.length <= 100 ? 30 : 10);
    if (leaf.hosts.length && isFolded) leaf.fold = { x: leaf.at.x, y: top, width: leaf.at.width, height: 26 };
    leaf.hosts.forEach((host, index) => {
      const x = leaf.at.x + (index % columns - (columns - 1) / 2) * size;
      host.at = leaf.fold ?? { x, y: top + Math.floor(index / columns) * size, width: size * 0.75, height: size * 0.75 };
      height = Math.max(height, host.at.y + host.at.height);
    });
  }
  picture.setAttribute('width', `${width}`);
  picture.setAttribute('height', `${height + 8}`);
}

function drawCables() {
  const paths = { plain: new Set(), warning: new Set(), error: new Set() };
  for (const node of nodes) {
    for (const port of node.ports.filter(port => port.peer)) {
      // Where there are many hosts, standing under their leaf says that they are cabled to it.
      const isImplied = hosts.length > 100 && (node.leaf || port.peer.leaf);
      if (port.tone || !isImplied) paths[port.tone ?? 'plain'].add(cable(node, port));
    }
  }
  const opacity = Math.max(0.04, Math.min(0.5, 6 / Math.sqrt(paths.plain.size || 1)));
  for (const [tone, lines] of Object.entries(paths)) {
    const made = shape('path', { d: [...lines].join(''), class: tone });
    if (tone === 'plain') made.setAttribute('stroke-opacity', `${opacity}`);
  }
  return shape('path', { class: 'chosen' });
}

function drawNodes() {
  for (const node of nodes) {
    const { x, y, width, height } = node.at;
    if (node.at !== node.leaf?.fold) node.box = box(node, x, y, width, height, node.tone, node.name);
    const letters = Math.floor(width / 7);
    if (!node.leaf && letters >= 6) {
      const name = node.name.replace(/^MF0;([^:]*):.*/, '$1');
      shape('text', { x, y: y + 15, class: 'inside' }, name.length > letters ? `…${name.slice(1 - letters)}` : name);
    }
    if (node.fold) {
      const tone = ['error', 'warning'].find(tone => node.hosts.some(host => host.tone === tone));
      const adapters = node.hosts.filter(host => host.kind === 'adapter').length;
      const fold = box(node, x, node.fold.y, width, node.fold.height, tone, `${adapters} hosts on ${node.name}`);
      fold.setAttribute('fill-opacity', tone ? '1' : '0.45');
      for (const host of node.hosts) host.box = fold;
    }
  }
}

/** @type {Element} */
let chosenCables;

/** @returns {void} */
// biome-ignore lint/correctness/noUnusedVariables: page.js calls it
function drawPicture() {
  arrange();
  chosenCables = drawCables();
  drawNodes();
  document.getElementById('hint').textContent = isFolded
    ? 'Hosts are folded into the block under their leaf. Select a leaf to list them.'
    : 'Each square is an adapter, router or aggregation node, under its switch.';
}

// biome-ignore lint/correctness/noUnusedVariables: page.js calls it
function highlight(node) {
  picture.querySelector('.selected')?.classList.remove('selected');
  node.box.classList.add('selected');
  chosenCables.setAttribute('d', node.ports.filter(port => port.peer && !port.tone).map(port => cable(node, port)).join(''));
  scroller.scrollLeft = node.at.x - scroller.clientWidth / 2;
}
