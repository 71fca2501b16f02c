// The search box. The arrows move through its matches, and Enter selects one.

import { byId, element, select, sign } from './dom.js';
import { search } from './search.js';
import { count, role } from './words.js';

const LISTED_MATCHES = 50;

/** @type {(fabric: Fabric) => void} */
export function startSearchBox({ nodes }) {
  const input = /** @type {HTMLInputElement} */ (byId('search'));
  const list = byId('matches');
  /** @type {Match[]} */
  let matches = [];
  let active = 0;

  /** @type {(isOpen: boolean) => void} */
  function setOpen(isOpen) {
    byId('results').hidden = !isOpen;
    input.setAttribute('aria-expanded', `${isOpen}`);
    if (!isOpen) {
      matches = [];
      input.removeAttribute('aria-activedescendant');
    }
  }

  /** @type {(index: number) => void} */
  function activate(index) {
    if (!matches.length) return;
    list.querySelector('[aria-selected]')?.removeAttribute('aria-selected');
    active = (index + matches.length) % matches.length;
    while (list.children.length <= active) listMore();
    const option = list.children[active];
    option.setAttribute('aria-selected', 'true');
    option.scrollIntoView({ block: 'nearest' });
    input.setAttribute('aria-activedescendant', option.id);
  }

  /** @type {(match?: Match) => void} */
  function choose(match) {
    if (!match) return;
    setOpen(false);
    select(match);
  }

  function listMore() {
    const from = list.children.length;
    matches.slice(from, from + LISTED_MATCHES).forEach((match, index) => {
      const { node, why } = match;
      const about = element('small', {}, why || role(node), node.tone && ' ', node.tone && sign(node.tone));
      const option = element('li', { id: `match-${from + index}`, role: 'option' }, element('b', {}, node.name), about);
      option.addEventListener('click', () => choose(match));
      list.append(option);
    });
  }

  function find() {
    setOpen(false);
    if (!input.value.trim()) return;
    matches = search(nodes, input.value);
    list.replaceChildren();
    list.hidden = !matches.length;
    const advice = 'No node matches. Try a part of a name, a GUID, a GID, a LID or a serial number.';
    byId('tally').textContent = matches.length ? count(matches.length, 'match') : advice;
    setOpen(true);
    activate(0);
  }

  /** @type {Record<string, () => void>} */
  const keys = {
    ArrowDown: () => (matches.length ? activate(active + 1) : find()),
    ArrowUp: () => activate(Math.max(0, active - 1)),
    Enter: () => (matches.length ? choose(matches[active]) : find()),
    Escape: () => setOpen(false),
  };
  input.addEventListener('input', find);
  input.addEventListener('blur', () => setOpen(false));
  input.addEventListener('keydown', event => {
    if (!keys[event.key] || (event.key === 'Escape' && byId('results').hidden)) return;
    event.preventDefault();
    keys[event.key]();
  });
  // The focus stays in the box, or the list would close under the pointer.
  byId('results').addEventListener('mousedown', event => event.preventDefault());
  list.addEventListener('scroll', () => list.scrollTop + 2 * list.clientHeight > list.scrollHeight && listMore());
}
