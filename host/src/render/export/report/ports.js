// A node's ports, as a front panel and as a table.

import { addressOf } from './address.js';
import { element, link, pairs, sign } from './dom.js';
import { findingCard } from './findings.js';
import { grouped, lidRange, portName, portNumber, TONE_WORDS } from './words.js';

/** @type {(value: string) => boolean} */
const isSkip = value => value.startsWith('skipped:');

/** @type {(value: string) => boolean} */
const isFailure = value => value.startsWith('failed:');

/** @type {(port: Port) => string} */
const peerText = port => (port.peer ? portName(port.peer) : port.silence ? 'unknown' : 'no link');

/** @type {(port: Port, chosen?: Port) => HTMLElement} */
function socket(port, chosen) {
  const title = `Port ${portNumber(port)}: ${peerText(port)}${port.tone ? `; ${TONE_WORDS[port.tone]}` : ''}`;
  const attributes = {
    href: addressOf({ node: port.node, port }),
    class: port.tone ?? (port.peer ? 'linked' : 'empty'),
    title,
    'aria-current': port === chosen ? 'true' : undefined,
    // The table below has the same links.
    tabindex: '-1',
  };
  return element('a', attributes, port.label ?? `${port.number}`);
}

/**
 * Cages in pairs, the odd one above the even one.
 * @type {(node: FabricNode, chosen?: Port) => HTMLElement}
 */
export function frontPanel(node, chosen) {
  const outside = node.ports.filter(port => port.number > 0 && port.peer?.node.kind !== 'aggregation');
  const labelled = outside.filter(port => port.label);
  const cages = [
    ...grouped(labelled.length ? labelled : outside, port => port.label?.split('/')[0] ?? port.number).values(),
  ];
  const columns = [...grouped(cages.keys(), index => index >> 1).values()];
  /** @type {(index: number) => HTMLElement} */
  const cage = index =>
    element(
      'div',
      { class: 'cage' },
      cages[index].map(port => socket(port, chosen)),
    );
  return element(
    'div',
    { id: 'panel' },
    columns.map(column => element('div', {}, column.map(cage))),
  );
}

/**
 * The readings of both ends, side by side.
 * @type {(port: Port) => HTMLElement | false}
 */
function readings(port) {
  const ends = [port, ...(port.peer ? [port.peer] : [])].map(end => new Map(end.cable));
  const titles = [...new Set(ends.flatMap(end => [...end.keys()]))];
  const heading = ['Cable', 'This end', 'Other end']
    .slice(0, 1 + ends.length)
    .map(title => element('th', { scope: 'col' }, title));
  /** @type {(title: string) => HTMLElement} */
  const row = title =>
    element(
      'tr',
      {},
      element('th', { scope: 'row' }, title),
      ends.map(end => element('td', {}, end.get(title))),
    );
  return titles.length > 0 && element('table', { class: 'readings' }, element('tr', {}, heading), titles.map(row));
}

/** @type {(port: Port) => import('./dom.js').Child[]} */
function portInFull(port) {
  /** @type {[string, string | undefined][]} */
  const facts = [
    ['Port GUID', port.guid],
    ['LID', port.lids && lidRange(port.lids)],
    ['Error counters', port.values?.[2] === 'none' ? 'none' : undefined],
  ];
  const known = facts.filter(([, value]) => value);
  const cards = (port.findings ?? []).map(finding => findingCard(finding, port.node));
  return [known.length > 0 && element('dl', {}, pairs(known)), ...cards, readings(port)];
}

/** @type {(port: Port, isChosen: boolean) => HTMLElement} */
function portRows(port, isChosen) {
  const [state = '', rate = '', errors = ''] = port.values ?? [];
  /** @type {(...parts: import('./dom.js').Child[]) => HTMLElement} */
  const note = (...parts) => element('p', {}, parts);
  const { peer, formerPeer } = port;
  const notes = [
    port.silence && note(sign('silent'), ` from its neighbour: ${port.silence}`),
    formerPeer &&
      !peer &&
      note('Earlier it led to ', link({ node: formerPeer.node, port: formerPeer }, portName(formerPeer))),
    ...[...new Set([state, rate, errors].filter(isFailure))].map(why => note(sign('silent'), ` ${why}`)),
    errors && errors !== 'none' && !isSkip(errors) && !isFailure(errors) && note(`Errors: ${errors}`),
    ...(isChosen
      ? portInFull(port)
      : (port.findings ?? []).map(it => note(sign(it.severity), ' ', link({ finding: it }, it.title)))),
  ].filter(Boolean);
  /** @type {(value: string) => HTMLElement} */
  const cell = value => element('td', {}, isFailure(value) ? '?' : isSkip(value) ? '–' : value);
  const number = element('th', { scope: 'row' }, link({ node: port.node, port }, portNumber(port)));
  const far = peer
    ? link({ node: peer.node, port: peer }, portName(peer))
    : port.number > 0
      ? peerText(port)
      : 'the switch itself';
  return element(
    'tbody',
    { class: port.tone, 'aria-current': isChosen ? 'true' : undefined },
    element('tr', {}, number, element('td', {}, far), cell(state), cell(rate)),
    notes.length > 0 && element('tr', {}, element('td', { colspan: '4' }, notes)),
  );
}

/**
 * Why values are dashes, once for each reason.
 * @type {(ports: Port[]) => HTMLElement[]}
 */
function skipReasons(ports) {
  return ['State', 'Rate', 'Errors'].flatMap((title, index) => {
    const byValue = grouped(ports, port => port.values?.[index] ?? '');
    return [...byValue].flatMap(([why, alike]) => {
      const where =
        alike.length === ports.length
          ? ''
          : ` of port${alike.length > 1 ? 's' : ''} ${alike.map(it => it.number).join(', ')}`;
      return isSkip(why) ? [element('p', { class: 'quiet' }, `${title}${where} ${why}`)] : [];
    });
  });
}

/** @type {(node: FabricNode, chosen?: Port) => HTMLElement[]} */
export function portTable(node, chosen) {
  /** @type {(port: Port) => unknown} */
  const isInUse = port =>
    port === chosen || port.peer || port.tone || port.formerPeer || port.findings || port.cable.length > 2;
  const ports = node.ports.filter(isInUse);
  const unused = node.ports.filter(port => port.number > 0 && !isInUse(port));
  const titles = ['Port', node.absence ? 'Earlier peer' : 'Peer', 'State', 'Rate'];
  const heading = element(
    'thead',
    {},
    element(
      'tr',
      {},
      titles.map(title => element('th', { scope: 'col' }, title)),
    ),
  );
  const others = unused.flatMap((port, index) => [index ? ', ' : 'No link: ', link({ node, port }, portNumber(port))]);
  return [
    element(
      'table',
      { id: 'ports' },
      heading,
      ports.map(port => portRows(port, port === chosen)),
    ),
    element('p', {}, others),
    ...skipReasons(ports),
  ];
}
