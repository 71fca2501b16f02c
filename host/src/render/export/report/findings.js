// The findings in words, and what could not be read or judged.

import { element, link, pairs, placeLinks, prose, section, sign, some } from './dom.js';
import { grouped } from './words.js';

/** @typedef {import('./dom.js').Child} Said */

/** @type {(step: string) => HTMLElement} */
const nextStep = step => element('p', { class: 'step' }, element('b', {}, 'Next: '), prose(step));

/**
 * Where a finding is, and what was seen there. With a node, only that node's further places are listed.
 * @type {(finding: Finding, node?: FabricNode) => Said[]}
 */
function evidence(finding, node = undefined) {
  const [first = [], ...rest] = finding.places;
  const others = node ? rest.filter(ends => ends.some(end => end.node === node)) : rest;
  const hops = finding.hops.map(hop => element('li', {}, placeLinks(hop, ' to ')));
  // The sentence names the first three.
  const named = finding.named.length > 3 ? finding.named : [];
  return [
    element('p', {}, placeLinks(first, ' to '), first.length > 0 && ': ', prose(finding.evidence)),
    hops.length > 0 && element('ol', {}, hops),
    ...some(others, 4, ends => ['also at ', ...placeLinks(ends, ' to ')]),
    ...some(named, 0, place => placeLinks([place], '')),
    finding.accepted !== null && element('p', { class: 'quiet' }, `Accepted by the policy. ${finding.accepted}`),
  ];
}

/**
 * One finding by itself, for the panel of details.
 * @type {(finding: Finding, node?: FabricNode) => HTMLElement}
 */
export function findingCard(finding, node = undefined) {
  const title = element('h3', {}, sign(finding.severity), ' ', link({ finding }, finding.title));
  return element(
    'article',
    { class: finding.severity },
    title,
    evidence(finding, node),
    nextStep(finding.advice ?? finding.next_step),
  );
}

/** @type {(alike: Finding[]) => HTMLElement} */
function kindCard(alike) {
  const { severity, title, code, next_step } = alike[0];
  const heading = element('h3', {}, sign(severity), ` ${title} `, element('code', {}, code));
  const each = some(alike, 8, finding => [...evidence(finding), finding.advice !== null && nextStep(finding.advice)]);
  return element(
    'article',
    { class: severity },
    heading,
    each,
    alike.some(it => it.advice === null) && nextStep(next_step),
  );
}

/** @type {(findings: Finding[]) => HTMLElement[]} */
const kindCards = findings =>
  [...grouped(findings, it => `${it.severity} ${it.code} ${it.title}`).values()].map(kindCard);

/** @type {(failure: Failure) => HTMLElement} */
function failureCard({ subject, why, places, of_neighbour }) {
  const heading = element('h3', {}, sign('silent'), ` Not read: ${subject}`);
  const former = [...new Set(places.flatMap(({ port }) => (of_neighbour && port?.formerPeer?.node) || []))];
  const names = placeLinks(
    former.map(node => ({ node, text: node.name })),
    ', ',
  );
  return element(
    'article',
    { class: 'silent' },
    heading,
    element('p', {}, why, former.length > 0 && '. In the earlier scan, they led to ', names),
    some(places, 6, place => placeLinks([place], '')),
    of_neighbour &&
      nextStep(
        'See whether the device behind these ports has hung, or needs an M_Key. Look there first for what else was not read.',
      ),
  );
}

/** @type {(fabric: Fabric) => HTMLElement[]} */
export function findingSections({ findings, failures }) {
  const standing = findings.filter(it => it.accepted === null);
  const faults = [...kindCards(standing.filter(it => it.severity !== 'notice')), ...failures.map(failureCard)];
  const notices = kindCards(standing.filter(it => it.severity === 'notice'));
  const accepted = kindCards(findings.filter(it => it.accepted !== null));
  const what = 'A notice is something unlike its peers, or unlike before. That may be meant.';
  return [
    section('findings', 'Findings', faults.length ? faults : element('p', {}, 'None, in what was judged.')),
    ...(notices.length ? [section('notices', 'Notices', element('p', { class: 'quiet' }, what), notices)] : []),
    ...(accepted.length ? [section('accepted', 'Accepted', accepted)] : []),
  ];
}

/** @type {(data: Data) => HTMLElement} */
export function unjudgedSection({ unjudged, skipped }) {
  /** @type {(rows: [string, string][]) => HTMLElement} */
  const list = rows => element('dl', {}, pairs(rows.map(([what, why]) => [what, prose(why)])));
  const skips = skipped.length ? [element('h3', {}, 'Skipped'), list(skipped)] : [];
  return section(
    'unjudged',
    'Not judged',
    unjudged.length ? list(unjudged) : element('p', {}, 'Everything was judged.'),
    skips,
  );
}

/** @type {(data: Data, fabric: Fabric) => HTMLElement[]} */
export function summaryPairs({ summary }, { findings }) {
  const causes = findings.filter(finding => finding.breaks_routes);
  /** @type {(text: string) => Said[]} */
  const withCauses = text => [
    text,
    ...some(causes, 3, finding => link({ finding }, `${finding.title}: ${finding.places[0]?.[0]?.text}`)),
  ];
  return pairs(
    summary.map(([title, text]) => [title, title === 'Routes' && text.includes('broken') ? withCauses(text) : text]),
  );
}
