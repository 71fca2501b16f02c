// Puts the page together, and keeps it in step with its address.

import { choiceAt } from './address.js';
import { showDetails } from './details.js';
import { button, byId, element, select } from './dom.js';
import { load } from './fabric.js';
import { findingSections, summaryPairs, unjudgedSection } from './findings.js';
import { startPicture } from './picture.js';
import { startSearchBox } from './search-box.js';
import { tableSection } from './table.js';

/** @type {(data: Data, fabric: Fabric) => void} */
function writeSections(data, fabric) {
  const sections = [
    ...findingSections(fabric),
    ...data.tables.map(table => tableSection(fabric, table)),
    unjudgedSection(data),
  ];
  byId('fabric').after(...sections);
  byId('fabric').hidden = false;
  byId('plain').remove();
  byId('summary').append(...summaryPairs(data, fabric));
  byId('contents').append(
    ...sections.map(({ id }) => element('a', { href: `#${id}` }, byId(`${id}-title`).textContent ?? id)),
  );
}

function prepareForPaper() {
  const printWork = () => {
    document.body.classList.add('only-work');
    print();
  };
  byId('work').querySelector('.controls')?.append(button('Print the work order alone', printWork));
  addEventListener('afterprint', () => document.body.classList.remove('only-work'));
  addEventListener('beforeprint', () => {
    // What one button shows may have buttons of its own.
    const folded = () => /** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll('main .more'));
    while (folded().length) for (const more of folded()) more.click();
  });
}

/**
 * The rest of the page does not depend on the picture, which may meet a fabric that nobody foresaw.
 * @type {(fabric: Fabric) => (choice: Choice) => void}
 */
function pictureOrApology(fabric) {
  try {
    return startPicture(fabric);
  } catch (error) {
    byId('frame').replaceWith(
      element('p', { id: 'apology' }, `The picture could not be drawn: ${error}. The rest of this report is whole.`),
    );
    return () => undefined;
  }
}

function startPage() {
  /** @type {Data} */
  const data = JSON.parse(byId('data').textContent ?? '');
  const fabric = load(data);
  writeSections(data, fabric);
  prepareForPaper();
  startSearchBox(fabric);
  const showInPicture = pictureOrApology(fabric);
  const follow = () => {
    const choice = choiceAt(fabric, location.hash);
    showDetails(fabric, choice);
    showInPicture(choice);
  };
  addEventListener('hashchange', follow);
  addEventListener('keydown', event => {
    if (event.key === 'Escape' && !event.defaultPrevented && !byId('details').hidden) select({});
  });
  follow();
  // The browser looked for the section before there was one.
  document.getElementById(location.hash.slice(1))?.scrollIntoView();
}

startPage();
