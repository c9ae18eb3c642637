const [LOCK, ABORTED, SPILLING] = [0, 1, 2];

/**
 * Memory shared by a worker and the main thread, through which the main thread interrupts.
 * The lock is held across sqlite3_interrupt, so a connection is never closed or reused under it.
 */
export class Control {
  readonly #flags: Int32Array;
  readonly #address: BigUint64Array;
  readonly #pauseAt: Float64Array;

  constructor(readonly buffer: SharedArrayBuffer = new SharedArrayBuffer(32)) {
    this.#flags = new Int32Array(buffer, 0, 4);
    this.#address = new BigUint64Array(buffer, 16, 1);
    this.#pauseAt = new Float64Array(buffer, 24, 1);
  }

  /** Set by the main thread: the job's answer is no longer wanted. */
  get aborted(): boolean {
    return Atomics.load(this.#flags, ABORTED) === 1;
  }

  set aborted(value: boolean) {
    Atomics.store(this.#flags, ABORTED, Number(value));
  }

  /** Set by the worker: the job may write temporary files. */
  get spilling(): boolean {
    return Atomics.load(this.#flags, SPILLING) === 1;
  }

  set spilling(value: boolean) {
    Atomics.store(this.#flags, SPILLING, Number(value));
  }

  /** Worker: names the connection to interrupt, or none. */
  arm(connection: Deno.PointerValue): void {
    const address = Deno.UnsafePointer.value(connection);
    this.#locked(() => this.#address[0] = address);
  }

  /** Worker: asks for an interrupt at this time, without aborting the job. 0 withdraws it. */
  pauseAt(time: number): void {
    this.#locked(() => this.#pauseAt[0] = time);
  }

  /** Main thread: calls `interrupt` if one is wanted now. One that comes before a step is lost. */
  interruptIfDue(interrupt: (connection: Deno.PointerValue) => void): void {
    this.#locked(() => {
      const isDue = this.aborted || this.#pauseAt[0] > 0 && Date.now() >= this.#pauseAt[0];
      if (isDue && this.#address[0] !== 0n) interrupt(Deno.UnsafePointer.create(this.#address[0]));
    });
  }

  #locked(work: () => void): void {
    while (Atomics.compareExchange(this.#flags, LOCK, 0, 1) !== 0) {
      Atomics.wait(this.#flags, LOCK, 1, 1);
    }
    try {
      work();
    } finally {
      Atomics.store(this.#flags, LOCK, 0);
    }
  }
}
