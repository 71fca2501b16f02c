// Making elements. A string always becomes a text node, and never markup.

import { addressOf } from './address.js';
import { TONE_WORDS } from './words.js';

/** @typedef {Node | string | false | undefined} Child */

/**
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Record<string, string | undefined>} attributes
 * @param {...(Child | Child[])} children
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function element(tag, attributes, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) if (value !== undefined) made.setAttribute(name, value);
  for (const child of children.flat()) if (child) made.append(child);
  return made;
}

/** @type {(id: string) => HTMLElement} */
export const byId = id => /** @type {HTMLElement} */ (document.getElementById(id));

/** @type {(text: string, action: () => void) => HTMLButtonElement} */
export function button(text, action) {
  const made = element('button', { type: 'button' }, text);
  made.addEventListener('click', action);
  return made;
}

/** @type {(choice: Choice, text: string) => HTMLAnchorElement} */
export const link = (choice, text) => element('a', { href: addressOf(choice) }, text);

/** @type {(places: Place[], between: string) => Child[]} */
export const placeLinks = (places, between) =>
  places.flatMap((place, index) => [index > 0 && between, place.node ? link(place, place.text) : place.text]);

/** @type {(choice: Choice) => void} */
export function select(choice) {
  const address = addressOf(choice);
  if (location.hash === address) dispatchEvent(new Event('hashchange'));
  else location.hash = address;
}

/** @type {(tone: Tone) => HTMLElement} */
export const sign = tone => element('span', { class: `sign ${tone}` }, TONE_WORDS[tone]);

/**
 * Sets the commands in a sentence apart. Any other backtick is a device's own.
 * @type {(text: string) => Child[]}
 */
export const prose = text =>
  text.split(/`(madcap [^`]*)`/).map((part, index) => (index % 2 ? element('code', {}, part) : part));

/** @type {(rows: [string, Child | Child[]][]) => HTMLElement[]} */
export const pairs = rows => rows.flatMap(([term, value]) => [element('dt', {}, term), element('dd', {}, value)]);

/**
 * A list of the first few items, with a button for the rest.
 * @template T
 * @param {T[]} items
 * @param {number} shown
 * @param {(item: T) => Child | Child[]} show
 * @returns {Child[]}
 */
export function some(items, shown, show) {
  if (!items.length) return [];
  const first = items.length > shown + 1 ? shown : items.length;
  const list = element(
    'ul',
    {},
    items.slice(0, first).map(item => element('li', {}, show(item))),
  );
  const open = () => {
    for (const item of items.slice(first)) list.append(element('li', { tabindex: '-1' }, show(item)));
    if (document.activeElement === more)
      /** @type {HTMLElement} */ (list.children[first]).focus({ preventScroll: true });
    more.remove();
  };
  const more = button(`Show ${(items.length - first).toLocaleString('en')} more`, open);
  more.className = 'more';
  return [list, first < items.length && more];
}

/** @type {(id: string, title: string, ...children: (Child | Child[])[]) => HTMLElement} */
export const section = (id, title, ...children) =>
  element(
    'section',
    { id, 'aria-labelledby': `${id}-title` },
    element('h2', { id: `${id}-title` }, title),
    ...children,
  );
