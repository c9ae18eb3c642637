// V8 keeps the memory that a burst of work made it take, and a server like this one then idles for
// hours. So after a burst, each thread collects its garbage once, thoroughly enough to give it back.

const IDLE_MS = 3_000;
/** The collection also drops compiled code, so it must have this much to gain. */
const LEAST_GROWTH_BYTES = 12 << 20;

let collect: ((options: object) => void) | undefined;
let timer: ReturnType<typeof setTimeout> | undefined;
let workedAt = 0;
let settledBytes = heldBytes();

function heldBytes(): number {
  const { heapTotal, external } = Deno.memoryUsage();
  return heapTotal + external;
}

/** Call after each piece of work. `isIdle` says whether none is under way. */
export function releaseMemoryWhenIdle(isIdle: () => boolean = () => true): void {
  workedAt = performance.now();
  timer ??= setTimeout(function look(): void {
    const leftMs = isIdle() ? workedAt + IDLE_MS - performance.now() : IDLE_MS;
    timer = leftMs > 0 ? setTimeout(look, leftMs) : undefined;
    if (leftMs <= 0 && heldBytes() - settledBytes >= LEAST_GROWTH_BYTES) release();
  }, IDLE_MS);
}

function release(): void {
  if (!collect) {
    process.getBuiltinModule("node:v8").setFlagsFromString("--expose-gc");
    collect = process.getBuiltinModule("node:vm").runInNewContext("globalThis.gc");
  }
  collect?.({ type: "major", execution: "sync", flavor: "last-resort" });
  settledBytes = heldBytes();
}
