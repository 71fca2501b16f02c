// The selection lives in the address, so that it can be sent, reloaded and gone back to.
// Only GUIDs and numbers go there, and never a device's own text.

import { portOf } from './fabric.js';

/** @type {(choice: Choice) => string} */
export function addressOf({ node, port, finding }) {
  if (finding) return `#finding=${finding.number}`;
  // An empty fragment would scroll to the top.
  if (!node) return '#none';
  return `#node=${node.guid}${port ? `&port=${port.number}` : ''}`;
}

/** @type {(fabric: Fabric, address: string) => Choice} */
export function choiceAt(fabric, address) {
  const asked = new URLSearchParams(address.slice(1));
  const [guid, port, number] = ['node', 'port', 'finding'].map(key => asked.get(key));
  if (number !== null) {
    const finding = fabric.findings[Number(number) - 1];
    return finding ? { finding } : { missing: `finding ${number}` };
  }
  if (guid === null) return {};
  const node = fabric.byGuid.get(guid.toLowerCase());
  if (!node) return { missing: `node with the GUID ${guid}` };
  return { node, port: port ? portOf(node, Number(port)) : undefined };
}
