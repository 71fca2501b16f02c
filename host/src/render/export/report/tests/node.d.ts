// The little that the tests use of Node.js.

declare module 'node:test' {
  export function test(name: string, body: () => void): void;
}

declare module 'node:assert/strict' {
  type Comparison = (actual: unknown, expected: unknown, message?: string) => void;
  const assert: ((value: unknown, message?: string) => void) & { equal: Comparison; deepEqual: Comparison };
  export default assert;
}
