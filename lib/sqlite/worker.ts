// The entry point of a worker: one job at a time, on a file that stays open only a moment longer.
import { type Failure, failureOf, ToolError } from "../errors.ts";
import { LIMITS } from "../limits.ts";
import { Control } from "./control.ts";
import { DatabaseFile, type Target } from "./database_file.ts";
import { loadRegexp, wantsRegexp } from "./functions/regexp.ts";
import type { Guard } from "./guard.ts";
import { type Operation, OPERATIONS } from "./operations.ts";
import { Reader } from "./reader.ts";
import { sqlite } from "./symbols.ts";

export interface Job {
  target: Target;
  operation: Operation;
  input: unknown;
  deadline: number;
  /** The --hide rules, the same in every job. */
  hide: string[];
}

export type WorkerMessage =
  | { ready: SharedArrayBuffer }
  | { progress: number }
  | { output: unknown }
  | { failure: Failure };

const port = self as unknown as {
  onmessage: (event: MessageEvent<Job>) => void;
  postMessage(message: WorkerMessage): void;
};

const control = new Control();
let file: DatabaseFile | undefined;
let lingerTimer: ReturnType<typeof setTimeout> | undefined;

function closeFile(): void {
  file?.close();
  file = undefined;
}

function fileChanged(): ToolError {
  return new ToolError("locked", "The file kept changing while it was being read.", {
    hint: "Another program is copying over it or rewriting it; try again when that is done.",
  });
}

function begin(target: Target): Guard {
  const isSameFile = file?.target.realPath === target.realPath && file.target.path === target.path;
  const lingering = isSameFile ? file!.begin() : undefined;
  if (lingering) return lingering;
  closeFile();
  file = new DatabaseFile(target);
  const guard = file.begin();
  if (!guard) throw fileChanged();
  return guard;
}

function runJob({ target, operation, input, deadline, hide }: Job): unknown {
  const guard = begin(target);
  guard.hide(hide);
  const reader = new Reader(file!, guard, control, deadline, (progress) => {
    port.postMessage({ progress });
  });
  control.arm(guard.connection.handle);
  try {
    return OPERATIONS[operation](reader, input as never);
  } finally {
    control.arm(null);
    control.spilling = false;
  }
}

function answer(job: Job): WorkerMessage {
  let message: WorkerMessage;
  try {
    message = { output: runJob(job) };
  } catch (error) {
    message = { failure: failureOf(error) };
  }
  try {
    // Rows and errors alike mean nothing if the file moved under them. The caller tries again.
    if (file?.changedDuringRead()) throw fileChanged();
  } catch (error) {
    message = { failure: failureOf(error) };
  }
  const isHealthy = "output" in message ||
    "failure" in message && message.failure.code === "sql_error";
  if (!(isHealthy && file?.mayLinger && file.end())) closeFile();
  return message;
}

sqlite.sqlite3_hard_heap_limit64(BigInt(LIMITS.heapBytes));
// Past this, page caches stop growing and sorts go to disk, which leaves room for large values.
sqlite.sqlite3_soft_heap_limit64(BigInt(LIMITS.heapBytes * 5 / 8));

port.onmessage = async ({ data }) => {
  clearTimeout(lingerTimer);
  let message = answer(data);
  if (wantsRegexp()) {
    await loadRegexp();
    message = answer(data);
  }
  port.postMessage(message);
  if (file) lingerTimer = setTimeout(closeFile, LIMITS.lingerMs);
};
port.postMessage({ ready: control.buffer });
