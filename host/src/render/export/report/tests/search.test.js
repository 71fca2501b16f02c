import assert from 'node:assert/strict';
import { test } from 'node:test';
import { addressOf, choiceAt } from '../address.js';
import { search } from '../search.js';
import { tree } from './sample.js';

const fabric = tree({ pods: 1, leaves: 2, hosts: 12 });

/** @type {(typed: string) => string[]} */
const found = typed => search(fabric.nodes, typed).map(({ node, why }) => `${node.name}|${why}`);

test('a whole name or host comes before those that only contain it', () => {
  assert.deepEqual(found(' GPU1-1 ').slice(0, 3), ['gpu1-1 mlx5_1|', 'gpu1-1 mlx5_2|', 'gpu1-10 mlx5_1|']);
  assert.deepEqual(found('leaf-1-2:3'), ['leaf-1-2|port 3']);
});

test('a GUID is found however a tool has written it', () => {
  for (const typed of [
    '0x0002C90300000007',
    '0x2c90300000007',
    '2:c903:0:7',
    '00:02:c9:03:00:00:00:07',
    'guid=0x0002c90300000007',
  ]) {
    assert.deepEqual(found(typed), ['gpu1-1 mlx5_1|GUID 0x0002c90300000007 of port 1'], typed);
  }
  assert.deepEqual(found('"H-0002c90300000006"'), ['gpu1-1 mlx5_1|GUID 0x0002c90300000006']);
  assert.deepEqual(found('fe80::2:c903:0:7'), ['gpu1-1 mlx5_1|GID, by GUID 0x0002c90300000007 of port 1']);
});

test('a GUID is found inside what a tool has printed', () => {
  const gid = ['0xfe80000000000000:0x0002c90300000007', '00:00:10:49:fe:80:00:00:00:00:00:00:00:02:c9:03:00:00:00:07'];
  for (const typed of [...gid, 'caguid=0x2c90300000006', '{0x0002c90300000006}', 'node_guid:\t0002:c903:0000:0006']) {
    assert.equal(search(fabric.nodes, typed)[0]?.node.name, 'gpu1-1 mlx5_1', typed);
  }
  for (const typed of ['"S-0002c90300000004"[3]', 'S2c90300000004/N2c90300000004/P3', 'GUID 0x2c90300000004 port 3']) {
    assert.equal(search(fabric.nodes, typed)[0]?.port, fabric.nodes[2].ports[2], typed);
  }
});

test('a LID is found anywhere in its range, and nowhere else', () => {
  for (const typed of ['lid 15', 'LID=0xf', 'dlid:15', 'Base lid: 15', 'lid 15-15', '15']) {
    assert.deepEqual(found(typed), ['gpu1-1 mlx5_1|LID 15, one of 12 to 15'], typed);
  }
  assert.deepEqual(['lid 11', 'lid 0', '', '::', '(['].flatMap(found), []);
});

test('an address leads back to its selection, or says what is missing', () => {
  const node = fabric.nodes[2];
  assert.deepEqual(choiceAt(fabric, addressOf({ node, port: node.ports[4] })), { node, port: node.ports[4] });
  assert.deepEqual(
    [addressOf({}), '#work', ''].map(address => choiceAt(fabric, address)),
    [{}, {}, {}],
  );
  assert.deepEqual(choiceAt(fabric, '#node=%3Cb%3E%'), { missing: 'node with the GUID <b>%' });
  assert.deepEqual(choiceAt(fabric, '#finding=length'), { missing: 'finding length' });
});
