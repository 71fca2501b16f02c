// Strings among the children become text nodes, never markup.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children);
  return made;
}

function nodeButton(node, text = node.name) {
  const button = element('button', '', text);
  button.addEventListener('click', () => select(node));
  return button;
}

function siteLinks(site) {
  return site.flatMap((spot, index) => {
    const text = spot.port === null ? spot.label : `${spot.label} port ${spot.port}`;
    const node = byGuid.get(spot.guid);
    return [index ? ' to ' : '', node ? nodeButton(node, text) : text];
  });
}

function pairs(rows) {
  return rows.flatMap(([term, text]) => [element('dt', '', term), element('dd', '', text)]);
}

// The first few rows, and a button for the rest.
function some(items, row) {
  const SHOWN = 8;
  if (items.length <= SHOWN + 1) return items.map(row);
  const more = element('button', '', `Show ${items.length - SHOWN} more`);
  more.addEventListener('click', () => more.replaceWith(element('div', '', ...items.slice(SHOWN).map(row))));
  return [...items.slice(0, SHOWN).map(row), more];
}

function findingRow(finding) {
  const row = element('div', '', element('p', '', ...siteLinks(finding.ends), finding.ends.length ? ': ' : '', finding.evidence));
  if (finding.hops.length) row.append(element('ol', '', ...finding.hops.map(hop => element('li', '', ...siteLinks(hop)))));
  row.append(...some(finding.also_at, site => element('p', 'quiet', 'also at ', ...siteLinks(site))));
  return row;
}

function showFindings() {
  const list = document.getElementById('findings');
  const kinds = new Map();
  for (const finding of data.findings) {
    const key = `${finding.severity} ${finding.code}`;
    (kinds.get(key) ?? kinds.set(key, []).get(key)).push(finding);
  }
  for (const [key, alike] of kinds) {
    const heading = element('h2', '', alike[0].title, element('code', '', key));
    list.append(element('article', alike[0].severity, heading, ...some(alike, findingRow), element('p', 'quiet', `Next: ${alike[0].next_step}`)));
  }
  const accepted = data.accepted.map(([finding, reason]) => [finding.code, element('span', '', ...siteLinks(finding.ends), ` ${reason}`)]);
  for (const [title, rows] of [['Failed', data.failed], ['Accepted', accepted], ['Not judged', data.unjudged]]) {
    if (rows.length) list.append(element('article', '', element('h2', '', title), element('dl', '', ...pairs(rows))));
  }
}

function portRow(port) {
  const peer = port.peer ? nodeButton(port.peer, `${port.peer.name} port ${port.peerPort}`) : '';
  // A value that was not read shows its reason on hovering.
  const cell = text => {
    const mark = text.startsWith('skipped:') ? '-' : text.startsWith('failed:') ? '?' : text;
    return Object.assign(element('td', '', mark), { title: text });
  };
  return element('tr', port.tone, element('td', '', `${port.number}`), element('td', '', peer), ...port.cells.map(cell));
}

function select(node) {
  // The planes of a port share its LID.
  const lids = [...new Set(node.ports.map(port => port.lid).filter(lid => lid !== null))].join(', ');
  const facts = [['Kind', node.kind], ['GUID', node.guid], ['LID', lids], ['Model', node.model]].filter(fact => fact[1]);
  const heading = element('tr', '', ...['Port', 'Peer', 'State', 'Rate', 'Errors'].map(title => element('th', '', title)));
  const ports = [...node.ports].sort((a, b) => Number(!a.peer) - Number(!b.peer));
  document.getElementById('details').replaceChildren(
    element('h2', '', node.name),
    element('dl', '', ...pairs(facts)),
    ...some(node.findings, finding => element('p', finding.severity, `${finding.title}: ${finding.evidence}`)),
    element('table', '', heading, ...ports.map(portRow)),
    element('p', 'quiet', 'A dash was skipped, and a question mark failed. Point at one for the reason.'));
  matches.hidden = true;
  highlight(node);
}

const input = /** @type {HTMLInputElement} */ (document.getElementById('search'));
const matches = document.getElementById('matches');
input.addEventListener('input', () => {
  const LISTED = 30;
  const found = search(input.value);
  const rest = found.length > LISTED ? `and ${found.length - LISTED} more` : found.length ? '' : 'No node matches.';
  matches.replaceChildren(...found.slice(0, LISTED).map(node => nodeButton(node)), element('p', 'quiet', rest));
  matches.hidden = !input.value.trim();
});
input.addEventListener('keydown', event => {
  if (event.key === 'Enter') matches.querySelector('button')?.click();
});

document.getElementById('verdict').textContent = data.verdict;
document.getElementById('summary').append(...pairs(data.summary));
showFindings();
// The picture comes last, so that the findings are there whatever becomes of it.
drawPicture();
const worst = data.findings.flatMap(finding => finding.ends).map(spot => byGuid.get(spot.guid)).find(Boolean);
if (worst) scroller.scrollLeft = worst.at.x - scroller.clientWidth / 2;
