// The entry point of a worker.
import { Control } from "./control.ts";
import type { Target } from "./database_file.ts";
import { loadRegexp, wantsRegexp } from "./functions/regexp.ts";
import { addFunctions } from "./functions/register.ts";
import { Hiding } from "./hiding.ts";
import { JobRunner, type Outcome } from "./job_runner.ts";
import { type Operation, OPERATIONS } from "./operations.ts";
import { tune } from "./tuning.ts";

export interface Job {
  target: Target;
  operation: Operation;
  input: unknown;
  deadline: number;
  /** The --hide rules, the same in every job. */
  hide: string[];
}

export type WorkerMessage = { ready: SharedArrayBuffer } | { progress: number } | Outcome;

const port = self as unknown as {
  onmessage: (event: MessageEvent<Job>) => void;
  postMessage(message: WorkerMessage): void;
};

let hideRules: string[] = [];

const runner = new JobRunner(new Control(), (guard) => {
  addFunctions(guard.connection);
  if (hideRules.length > 0) guard.hide(new Hiding(guard.connection, hideRules));
});

function answer({ target, operation, input, deadline, hide }: Job): Outcome {
  hideRules = hide;
  return runner.run(target, deadline, (reader) => {
    reader.tune = tune;
    reader.reportProgress = (progress) => port.postMessage({ progress });
    return OPERATIONS[operation](reader, input as never);
  });
}

port.onmessage = async ({ data: job }) => {
  let outcome = answer(job);
  if (wantsRegexp()) {
    await loadRegexp();
    outcome = answer(job);
  }
  port.postMessage(outcome);
};
port.postMessage({ ready: runner.control.buffer });
