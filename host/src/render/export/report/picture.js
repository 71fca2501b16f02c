// The picture of the fabric: its size, its view, and what is selected in it.

import { byId, element, select, sign } from './dom.js';
import { drawChoice, drawFabric, isInView, onScreen, shape } from './drawing.js';
import { followGestures } from './gestures.js';
import { groupsOf, overview } from './groups.js';
import { arrange, boxOf } from './layout.js';
import { portName } from './words.js';

/** Room around the layout, for the marks on its edge. */
const BORDER = 9;
/** The scale at which the longest description fits a host's box. */
const DEEPEST = 12;
const PAPER = { width: 700, height: 560 };
/** How far from a node or a mark a tap may be. */
const REACH = 10;

/** @type {(nodes: FabricNode[]) => import('./dom.js').Child[]} */
function legend(nodes) {
  /** @type {Tone[]} */
  const tones = ['error', 'warning', 'silent', 'gone'];
  const used = tones.filter(tone =>
    nodes.some(node => node.tone && [node.ownTone, ...node.ports.map(it => it.tone)].includes(tone)),
  );
  const help = element(
    'span',
    { class: 'controls' },
    'Zoom for names: use the buttons, Ctrl with the wheel, or two fingers. Drag to move.',
  );
  return [
    ...used.flatMap(tone => [sign(tone), ' ']),
    'Under each switch stand the nodes that are cabled to it. ',
    help,
  ];
}

/**
 * Draws the picture, and returns the function that shows a selection in it.
 * @type {(fabric: Fabric) => (choice: Choice) => void}
 */
export function startPicture(fabric) {
  const nodes = fabric.nodes.filter(node => !node.isReplaced);
  const [frame, picture, groups] = [byId('frame'), byId('picture'), groupsOf(nodes)];
  const [base, overlay] = [shape(picture, 'g', {}), shape(picture, 'g', {})];
  byId('tiers').textContent = overview(nodes, groups);
  byId('legend').append(element('span', {}, legend(nodes)));
  /** @type {Layout} */
  let layout;
  /** @type {View} */
  let view;
  /** @type {Choice} */
  let choice = {};
  /** @type {import('./drawing.js').Mark[]} */
  let marks = [];
  let frameRequest = 0;

  function draw() {
    cancelAnimationFrame(frameRequest);
    marks = drawFabric(base, nodes, layout, view);
    drawChoice(overlay, layout, view, choice);
    frame.classList.toggle('zoomed', view.scale > layout.scale);
  }

  /**
   * Keeps the layout in view, and centred where it is smaller than that.
   * @type {(scale: number, x: number, y: number) => void}
   */
  function look(scale, x, y) {
    /** @type {(offset: number, size: number, room: number) => number} */
    const held = (offset, size, room) =>
      size + 2 * BORDER <= room + 1 ? (room - size) / 2 : Math.min(BORDER, Math.max(room - size - BORDER, offset));
    view = {
      ...view,
      scale,
      x: held(x, layout.width * scale, view.width),
      y: held(y, layout.height * scale, view.height),
    };
    cancelAnimationFrame(frameRequest);
    frameRequest = requestAnimationFrame(draw);
  }

  /** @type {(room: {width: number, height: number}) => void} */
  function layOut({ width, height }) {
    layout = arrange(nodes, groups, { width: width - 2 * BORDER, height: height - 2 * BORDER });
    view = { x: 0, y: 0, scale: layout.scale, width, height: Math.ceil(layout.height * layout.scale) + 2 * BORDER };
    picture.setAttribute('viewBox', `0 0 ${view.width} ${view.height}`);
    look(layout.scale, 0, 0);
  }

  function fillFrame() {
    const top = frame.getBoundingClientRect().top + scrollY;
    layOut({ width: frame.clientWidth, height: Math.max(420, innerHeight - top - 44) });
    draw();
  }

  /** @type {(scale: number, box: Box) => void} */
  const centre = (scale, box) =>
    look(scale, view.width / 2 - (box.x + box.width / 2) * scale, view.height / 2 - (box.y + box.height / 2) * scale);

  function chosenBox() {
    const node = choice.node ?? choice.finding?.places[0]?.[0]?.node;
    return node && boxOf(layout, node);
  }

  // The panel of details takes its room from the picture. Someone who has zoomed stays where they were.
  function followWidth() {
    if (!frame.clientWidth || frame.clientWidth === view.width) return;
    if (view.scale <= layout.scale) return fillFrame();
    const height =
      frame.clientWidth < view.width ? view.height : Math.max(view.height, Math.ceil(layout.height * layout.scale));
    view = { ...view, width: frame.clientWidth, height };
    picture.setAttribute('viewBox', `0 0 ${view.width} ${view.height}`);
    look(view.scale, view.x, view.y);
    return draw();
  }

  /** @type {(at: [number, number]) => Choice | undefined} */
  function choiceUnder([x, y]) {
    const mark = [...marks].reverse().find(({ at }) => Math.hypot(at[0] - x, at[1] - y) <= REACH);
    if (mark) return mark.choice;
    let [nearest, least] = [/** @type {FabricNode | undefined} */ (undefined), REACH];
    for (const [node, place] of layout.boxes) {
      const box = onScreen(view, place);
      const distance = Math.hypot(
        Math.max(box.x - x, 0, x - box.x - box.width),
        Math.max(box.y - y, 0, y - box.y - box.height),
      );
      if (distance < least) [nearest, least] = [node, distance];
    }
    return nearest && { node: nearest };
  }

  /** @type {import('./gestures.js').Moves} */
  const moves = {
    zoom(factor, about) {
      const scale = Math.min(DEEPEST, view.scale * factor);
      const [box, [x, y]] = [chosenBox(), about ?? [view.width / 2, view.height / 2]];
      if (scale <= layout.scale) fillFrame();
      else if (box && !about && isInView(view, onScreen(view, box))) centre(scale, box);
      else look(scale, x - ((x - view.x) * scale) / view.scale, y - ((y - view.y) * scale) / view.scale);
    },
    pan: (right, down) => look(view.scale, view.x + right, view.y + down),
    fit: fillFrame,
    tap(at) {
      const found = choiceUnder(at);
      if (found) select(found);
    },
    hover(at) {
      const found = choiceUnder(at);
      frame.title = found?.port ? portName(found.port) : (found?.node?.name ?? '');
      frame.classList.toggle('pointing', Boolean(found));
    },
  };

  fillFrame();
  followGestures(frame, moves);
  byId('zoom-in').addEventListener('click', () => moves.zoom(2));
  byId('zoom-out').addEventListener('click', () => moves.zoom(1 / 2));
  byId('zoom-fit').addEventListener('click', fillFrame);
  addEventListener('resize', followWidth);
  addEventListener('afterprint', fillFrame);
  addEventListener('beforeprint', () => {
    layOut(PAPER);
    draw();
  });
  return chosen => {
    choice = chosen;
    followWidth();
    const box = chosenBox();
    if (box && !isInView(view, onScreen(view, box))) centre(view.scale, box);
    drawChoice(overlay, layout, view, choice);
  };
}
