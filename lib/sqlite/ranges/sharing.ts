// One worker leads: it holds the call's snapshot, and reads every range that no helper delivers.
// So a helper that comes late, finds another commit, fails or is called away changes only the time.
import { Groups, type Part } from "../fold/groups.ts";
import type { Reader } from "../job/reader.ts";
import { Board } from "./board.ts";
import { type Errand, readRange } from "./errand.ts";

/** The leader waits for a helper so many times as long as its own slowest range took. */
const PATIENCE = 2;
const LOOK_EVERY_MS = 2;

export type SharedErrand = Errand & { board: SharedArrayBuffer };

/** The groups of all parts, which are taken in in the order of their ranges. */
export function leadRanges(
  reader: Reader,
  errand: Errand,
  callForHelp?: (errand: SharedErrand) => void,
): Groups {
  const { ranges, fold, mostGroups } = errand;
  const board = new Board(ranges.length);
  using end = new DisposableStack();
  end.defer(() => board.close());
  // Only an exact stamp shows a helper that it reads the same commit.
  if (reader.file.version().isExact) callForHelp?.({ ...errand, board: board.buffer });

  using all = new Groups(fold, mostGroups);
  reader.run(errand.part, ({ statement }) => {
    const own = new Map<number, Part>();
    let slowestMs = 0;
    let patientUntil = 0;
    const read = (at: number): void => {
      const startedAt = performance.now();
      own.set(at, readRange(statement, errand, at));
      slowestMs = Math.max(slowestMs, performance.now() - startedAt);
    };
    for (let next = 0; next < ranges.length;) {
      reader.requireWanted();
      const part = own.get(next) ?? board.collect(next, board.hasRanges ? 0 : LOOK_EVERY_MS);
      const free = part ? undefined : board.take();
      if (part) {
        all.absorb(part);
        own.delete(next++);
      } else if (free !== undefined) read(free);
      else if (performance.now() > (patientUntil ||= performance.now() + PATIENCE * slowestMs)) {
        read(next);
      }
    }
  });
  return all;
}

/** The leader checks at its end that the file was not disturbed, and that covers these reads. */
export function helpWithRanges(reader: Reader, errand: SharedErrand): void {
  const board = new Board(errand.ranges.length, errand.board);
  if (!board.hasRanges) return;
  reader.run(errand.part, ({ statement }) => {
    for (let at; (at = board.take()) !== undefined;) {
      const part = readRange(statement, errand, at);
      // What a stopped job has read may be blanks.
      if (reader.control.spoiled) return;
      reader.requireWanted();
      if (!board.deliver(at, part)) return;
    }
  });
}
