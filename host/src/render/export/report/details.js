// The panel that tells of what is selected. It lies over the page, so it is always in view.

import { button, byId, element, link, pairs, select, sign, some } from './dom.js';
import { findingCard } from './findings.js';
import { frontPanel, portTable } from './ports.js';
import { lidRange, role } from './words.js';

/** @typedef {import('./dom.js').Child} Part */

/** @type {(fabric: Fabric, node: FabricNode) => HTMLElement} */
function nodeFacts(fabric, node) {
  // The planes of a port share its LID.
  const lids = new Set(node.ports.flatMap(({ lids }) => (lids ? [lidRange(lids)] : [])));
  const siblings = node.host ? fabric.nodes.filter(other => other.host === node.host && other !== node) : [];
  /** @type {[string, Part | Part[]][]} */
  const facts = [
    ['Role', role(node)],
    ['Description', node.description],
    ['Rail', node.kind === 'switch' && node.rail],
    ['GUID', node.hasRealGuid && node.guid],
    ['LID', [...lids].join(', ')],
    ...node.facts,
    [
      'Same host',
      siblings.length > 0 && siblings.flatMap((other, index) => [index > 0 && ', ', link({ node: other }, other.name)]),
    ],
  ];
  return element('dl', {}, pairs(facts.filter(([, value]) => value)));
}

/** @type {(fabric: Fabric, node: FabricNode, port?: Port) => Part[]} */
function nodeInFull(fabric, node, port) {
  const failures = node.failures.filter(failure =>
    failure.places.some(place => place.node === node && !place.port?.peer),
  );
  const own = failures.filter(failure => !failure.of_neighbour);
  return [
    node.absence && element('p', {}, sign(node.ownTone === 'silent' ? 'silent' : 'gone'), ` ${node.absence}`),
    nodeFacts(fabric, node),
    ...own.map(({ subject, why }) =>
      element('p', {}, sign('silent'), ` ${subject.replace(/,? (of|in) [\d,]+ \w+$/, '')}: ${why}`),
    ),
    ...some(node.findings, 3, finding => findingCard(finding, node)),
    ...(node.kind === 'switch' && !node.absence ? [element('h3', {}, 'Front panel'), frontPanel(node, port)] : []),
    element('h3', {}, 'Ports'),
    ...portTable(node, port),
  ];
}

/** @type {(fabric: Fabric, choice: Choice) => [string, Part[]] | undefined} */
function panelContent(fabric, { node, port, finding, missing }) {
  if (node) return [node.name, nodeInFull(fabric, node, port)];
  if (finding) return [`Finding ${finding.number}`, [findingCard(finding)]];
  if (missing)
    return [
      'Not in this report',
      [element('p', {}, `This report has no ${missing}. The address may be from another report.`)],
    ];
  return undefined;
}

/** @type {Element | null} */
let opener = null;

/** @type {(fabric: Fabric, choice: Choice) => void} */
export function showDetails(fabric, choice) {
  const [panel, content] = [byId('details'), panelContent(fabric, choice)];
  const hasFocus = panel.contains(document.activeElement);
  if (!hasFocus) opener = document.activeElement;
  panel.hidden = !content;
  document.body.classList.toggle('with-details', Boolean(content));
  if (!content) {
    panel.replaceChildren();
    if (hasFocus && opener instanceof HTMLElement) opener.focus({ preventScroll: true });
    return;
  }
  const title = element('h2', { tabindex: '-1' }, content[0]);
  const body = element('div', { class: 'body' }, content[1]);
  panel.replaceChildren(
    element(
      'div',
      { class: 'bar' },
      title,
      button('Close', () => select({})),
    ),
    body,
  );
  const marked = /** @type {HTMLElement | null} */ (body.querySelector('tbody[aria-current]'));
  if (marked) {
    const { top, height } = marked.getBoundingClientRect();
    const room = body.getBoundingClientRect();
    if (top + height > room.bottom) body.scrollTop = top - room.top - Math.max(0, (room.height - height) / 2);
  }
  (marked?.querySelector('a') ?? title).focus({ preventScroll: true });
}
