import assert from 'node:assert/strict';
import { test } from 'node:test';
import { groupsOf, overview } from '../groups.js';
import { arrange } from '../layout.js';
import { tree } from './sample.js';

test('tiers, groups and rails are named and counted', () => {
  const { nodes } = tree({ pods: 3, leaves: 2, hosts: 5 });
  const groups = groupsOf(nodes);
  assert.equal(groups[2].captions[0], 'Group 2 · 2 spines, 2 leaves, 10 adapters · leaf-2-1 … leaf-2-2');
  assert.equal(
    overview(nodes, groups),
    '2 core switches, 6 spines, 6 leaves, 30 adapters · 15 named hosts · 3 groups · 2 rails, named mlx5_1, mlx5_2',
  );
});

test('every node has a place of its own, inside the room', () => {
  const sizes = [1, 2, 13].flatMap(pods =>
    [1, 7, 40].flatMap(leaves => [0, 3].map(hosts => ({ pods, leaves, hosts }))),
  );
  for (const size of sizes) {
    for (const room of [
      { width: 1300, height: 620 },
      { width: 340, height: 400 },
    ]) {
      const { nodes } = tree(size);
      const { boxes, scale } = arrange(nodes, groupsOf(nodes), room);
      const [all, what] = [[...boxes.values()], JSON.stringify([size, room])];
      assert.equal(all.length, nodes.length, what);
      for (const a of all) {
        assert(
          a.x >= 0 && (a.x + a.width) * scale <= room.width && a.y >= 0 && (a.y + a.height) * scale <= room.height,
          what,
        );
        assert(
          all.every(
            b =>
              a === b || a.x + a.width <= b.x || b.x + b.width <= a.x || a.y + a.height <= b.y || b.y + b.height <= a.y,
          ),
          what,
        );
      }
    }
  }
});
