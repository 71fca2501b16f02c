// What a mouse, fingers and keys do to the picture.

/**
 * Points are in pixels from the picture's corner.
 * @typedef {object} Moves
 * @property {(factor: number, about?: [number, number]) => void} zoom
 * @property {(right: number, down: number) => void} pan
 * @property {(at: [number, number]) => void} tap
 * @property {(at: [number, number]) => void} hover
 * @property {() => void} fit
 */

/** @type {(frame: HTMLElement, moves: Moves) => void} */
export function followGestures(frame, moves) {
  /** @type {Map<number, [number, number]>} */
  const pointers = new Map();
  let travel = 0;
  /** @type {(event: MouseEvent) => [number, number]} */
  const point = event => {
    const { left, top } = frame.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };

  frame.addEventListener('pointerdown', event => {
    if (event.button !== 0) return;
    if (!pointers.size) travel = 0;
    pointers.set(event.pointerId, point(event));
    frame.setPointerCapture(event.pointerId);
  });
  frame.addEventListener('pointermove', event => {
    const [from, to] = [pointers.get(event.pointerId), point(event)];
    if (!from) return moves.hover(to);
    const other = [...pointers].find(([id]) => id !== event.pointerId)?.[1];
    pointers.set(event.pointerId, to);
    travel += Math.hypot(to[0] - from[0], to[1] - from[1]);
    if (!other) return moves.pan(to[0] - from[0], to[1] - from[1]);
    const [before, after] = [from, to].map(([x, y]) => Math.max(1, Math.hypot(x - other[0], y - other[1])));
    return moves.zoom(after / before, other);
  });
  frame.addEventListener('lostpointercapture', event => pointers.delete(event.pointerId));
  frame.addEventListener('click', event => travel < 6 && moves.tap(point(event)));
  // The wheel alone scrolls the page. A pinch on a touchpad comes as the wheel with Ctrl.
  frame.addEventListener(
    'wheel',
    event => {
      if (!event.ctrlKey && !event.metaKey) return;
      event.preventDefault();
      moves.zoom(2 ** (-Math.max(-50, Math.min(50, event.deltaY)) / 100), point(event));
    },
    { passive: false },
  );

  const STEP = 80;
  /** @type {Record<string, () => void>} */
  const keys = {
    '+': () => moves.zoom(2),
    '=': () => moves.zoom(2),
    '-': () => moves.zoom(1 / 2),
    0: moves.fit,
    ArrowLeft: () => moves.pan(STEP, 0),
    ArrowRight: () => moves.pan(-STEP, 0),
    ArrowUp: () => moves.pan(0, STEP),
    ArrowDown: () => moves.pan(0, -STEP),
  };
  frame.addEventListener('keydown', event => {
    if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
    event.preventDefault();
    keys[event.key]();
  });
}
