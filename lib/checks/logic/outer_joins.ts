// A LEFT JOIN whose unmatched rows a WHERE or a later JOIN then drops.
import { Settled } from "../../query/dependencies.ts";
import { isOperation, referencesIn } from "../../query/expressions.ts";
import type { Expression, Scope, Source } from "../../query/model.ts";
import { comparisonsIn } from "../../query/predicates.ts";
import { spell } from "../../query/spelling.ts";
import type { Inspection } from "../inspection.ts";
import { affordable, selecting, spelled, without } from "../probes.ts";
import { named, quoted } from "../wording.ts";

const TAKES_NULL = /^(coalesce|ifnull|iif|typeof|quote|concat.*)$/;

export async function* undoneJoins(inspection: Inspection, scope: Scope): AsyncGenerator<string> {
  for (const [at, source] of scope.sources.entries()) {
    if (source.join !== "left") continue;
    yield* undoingJoin(inspection, scope, source);
    const undoing = scope.where.filter((one) => rejectsUnmatched(one, source));
    if (undoing.length === 0) continue;
    // Filtering by a row that each left row merely looks up loses only those without one.
    const isLookup = !new Settled({ ...scope, where: [] }, [], scope.sources.slice(0, at)).loose
      .includes(source);
    const lost = `(${spelled(undoing).join(" AND ")}) ${isLookup ? "IS NULL" : "IS NOT TRUE"}`;
    const rest = without(scope, ...undoing);
    const where = [...spelled(rest.where), lost];
    const rows = await inspection.probe(
      `${selecting(scope, ["1"], { ...await affordable(inspection, rest), where })} LIMIT 1`,
    );
    if (!rows?.length) continue;
    yield `WHERE ${quoted(undoing[0])} drops the rows that LEFT JOIN ${named(source)} ` +
      "would keep. Move it into ON, or write JOIN if they are not wanted.";
  }
}

async function* undoingJoin(
  inspection: Inspection,
  scope: Scope,
  source: Source,
): AsyncGenerator<string> {
  const sources = scope.sources.slice(0, scope.sources.indexOf(source) + 1);
  const later = scope.sources.slice(sources.length).find(({ join, on }) =>
    join === "inner" && on.some((one) => rejectsUnmatched(one, source))
  );
  const key = referencesIn(source.on).find((one) => one.source === source);
  if (!later || !key) return;
  const where = scope.where.filter((one) =>
    referencesIn(one).every((reference) => sources.includes(reference.source))
  );
  const before = { ...scope, sources, where, from: { ...scope.from!, end: source.onEnd } };
  const unmatched = selecting(before, [spell(key)], await affordable(inspection, before));
  if ((await inspection.probe(`SELECT 1 FROM (${unmatched}) WHERE c0 IS NULL LIMIT 1`))?.length) {
    yield `JOIN ${named(later)} drops the rows that LEFT JOIN ${named(source)} would keep. ` +
      "Make both LEFT JOINs, or neither.";
  }
}

/** Whether the condition fails for a row in which the source found no match. */
function rejectsUnmatched(condition: Expression, source: Source): boolean {
  if (isOperation(condition, "OR")) {
    return condition.args.every((one) => rejectsUnmatched(one, source));
  }
  return comparisonsIn(condition).some(({ subject, operator, operands: [other] }) =>
    // With `= NULL` it seeks those very rows, and another check says how.
    !operator.startsWith("IS") && !(other?.kind === "value" && other.value === null) &&
    referencesIn(subject).some((one) => one.source === source) &&
    (subject.kind === "column" || subject.kind === "call" && !TAKES_NULL.test(subject.name))
  );
}
