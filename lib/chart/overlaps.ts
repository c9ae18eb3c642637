// Which amounts of a result count the same thing twice, as a part and its whole do.
import type { Origin } from "../plot/facts.ts";
import {
  areExclusive,
  compared,
  type Condition,
  conditionOf,
  conditionsToLeave,
  isPresent,
  signatureOf,
  signatureOfSource,
} from "../query/conditions.ts";
import {
  type Choice,
  choiceIn,
  isOperation,
  referencesIn,
  withoutCollation,
} from "../query/expressions.ts";
import { isTotalName } from "../query/labels.ts";
import { definitionsOf, type Stored, storedColumnOf } from "../query/lineage.ts";
import type { Call, Expression, Scope, Select } from "../query/model.ts";
import { comparisonsIn } from "../query/predicates.ts";
import { quoteTable } from "../schema/spelling.ts";
import { foldName, tokenize, unquote } from "../sql/tokens.ts";

/** Each CTE of a chain can double the work. What is not followed by then is taken to overlap. */
const MOST_STEPS = 10_000;
const MOST_SUBTRACTED = 8;

/** What an amount adds up. */
interface Term {
  /** The columns that are multiplied, or the tables whose rows are counted. */
  of: string[];
  /** Where that is one stored column. */
  stored?: Stored;
  when: Condition[];
  /** What was subtracted from it. */
  less: Term[];
}

export function overlapsIn({ scopes }: Select): Pick<Origin, "place" | "overlaps" | "repeats">[] {
  const reading = new Reading();
  const amounts = scopes[0].results.map((_, at) => {
    reading.repeats = false;
    const terms = reading.ofBranches(
      scopes.flatMap(({ results }) => results[at]?.expression ?? []),
    );
    return { terms, repeats: reading.repeats };
  });
  return amounts.map(({ terms, repeats }, place) => ({
    place,
    repeats,
    overlaps: [...Array(place).keys()].filter((at) => reading.overlap(terms, amounts[at].terms)),
  }));
}

/** Takes amounts apart into terms, within one allowance of work for the whole result. */
class Reading {
  /** Two branches of a UNION that it has read overlap. */
  repeats = false;
  #steps = 0;

  overlap(some: Term[], others: Term[]): boolean {
    const isSameThing = (a: Term, b: Term): boolean =>
      isWithin(a, b) || isWithin(b, a) || mayInclude(a, b) || mayInclude(b, a);
    return this.#steps > MOST_STEPS ||
      some.some((a) =>
        others.some((b) =>
          isSameThing(a, b) && (this.#isSpent(1 + a.when.length + b.when.length) || shareRows(a, b))
        )
      );
  }

  ofBranches(branches: Expression[], sum?: Call): Term[] {
    const all = branches.map((one) => where(conditionsToLeave(one.scope), this.#termsOf(one, sum)));
    this.repeats ||= all.some((terms, at) =>
      at > 0 && this.overlap(terms, all.slice(0, at).flat())
    );
    return all.flat();
  }

  #isSpent(steps = 1): boolean {
    return (this.#steps += steps) > MOST_STEPS;
  }

  /** `sum` is the sum or count that it is an argument of. */
  #termsOf(written: Expression, sum?: Call): Term[] {
    if (this.#isSpent()) return [];
    const one = withoutCollation(written);
    const inner = (arg: Expression): Term[] => this.#termsOf(arg, sum);
    const rows = (...when: Condition[]): Term[] => sum ? where(when, [rowsOf(sum.scope)]) : [];

    if (one.kind === "call" && one.role !== "scalar") {
      const terms = one.args[0] ? this.#termsOf(one.args[0], one) : [rowsOf(one.scope)];
      return where(one.filter ? [conditionOf(one.filter)] : [], terms);
    }
    const choice = choiceIn(one);
    if (choice) return outcomesOf(choice).flatMap(({ when, value }) => where(when, inner(value)));
    const counts = sum?.name === "count";
    if (one.kind === "value") return one.value === null || one.value === 0 && !counts ? [] : rows();
    if (one.kind === "column" && !one.source.select?.isRecursive && one.source.select) {
      const definitions = definitionsOf(one);
      if (!counts || definitions.length === 1) return this.ofBranches(definitions, sum);
    }
    if (counts) {
      const table = storedColumnOf(one)?.table;
      return rows(isPresent(one)).map((term) =>
        table ? { ...term, of: [quoteTable(table)] } : term
      );
    }
    if (one.kind === "subquery") {
      return this.ofBranches(one.select.scopes.map(({ results }) => results[0].expression));
    }
    if (one.kind === "column" || one.kind === "unknown") {
      return [{ ...termOf([signatureOf(one)]), stored: storedColumnOf(one) }];
    }
    if (isOperation(one, "-") && one.args.length === 2) {
      const [terms, less] = one.args.map(inner);
      const taken = less.slice(0, MOST_SUBTRACTED).map((term) => ({ ...term, less: [] }));
      return terms.map((term) => ({
        ...term,
        less: [...term.less, ...taken].slice(0, MOST_SUBTRACTED),
      }));
    }
    if (isOperation(one, "/")) return inner(one.args[0]);
    if (isTest(one)) return rows(conditionOf(one));
    const varying = one.args.filter(({ kind }) => kind !== "value");
    if (!isOperation(one, "*") || varying.length < 2) return varying.flatMap(inner);
    // A factor may be a condition, as in total * (coupon = 'VIP').
    const tests = varying.filter(isTest);
    if (tests.length === 1) {
      return where(tests.map(conditionOf), inner(varying.find((arg) => arg !== tests[0])!));
    }
    return [termOf(referencesIn(one).map(signatureOf))];
  }
}

function isTest(one: Expression): boolean {
  return comparisonsIn(one).length > 0 || isOperation(one, "AND", "OR", "NOT", "EXISTS");
}

function termOf(of: string[]): Term {
  return { of, when: [], less: [] };
}

function where(conditions: Condition[], terms: Term[]): Term[] {
  return terms.map((term) => ({
    ...term,
    when: [...conditions, ...term.when],
    less: where(conditions, term.less),
  }));
}

function rowsOf({ sources }: Scope): Term {
  const { select } = sources[0] ?? {};
  if (sources.length === 1 && select?.scopes.length === 1 && !select.isRecursive) {
    return where(conditionsToLeave(select.scopes[0]), [rowsOf(select.scopes[0])])[0];
  }
  return termOf(sources.map(signatureOfSource));
}

/** Each with all that leads to it: its own condition, and that those before it fail. */
function outcomesOf({ subject, arms }: Choice): { when: Condition[]; value: Expression }[] {
  const tests = arms.flatMap(({ when }) =>
    !when ? [] : subject ? compared(subject, "=", when) : conditionOf(when)
  );
  return arms.map(({ then }, at) => ({
    when: [...tests.slice(0, at).map((not) => ({ not })), ...tests.slice(at, at + 1)],
    value: then,
  }));
}

function isWithin(a: Term, b: Term): boolean {
  return a.of.length > 0 && a.of.every((name) => b.of.includes(name));
}

/** A stored total holds the other amounts of its row, and a generated column those that it names. */
function mayInclude({ stored: whole }: Term, { stored: part }: Term): boolean {
  if (!whole || whole.table !== part?.table) return false;
  const formula = tokenize(whole.column.generated ?? "").map((token) => foldName(unquote(token)));
  return formula.includes(foldName(part.column.name)) ||
    isTotalName(whole.column.name) && !isTotalName(part.column.name);
}

function shareRows(a: Term, b: Term): boolean {
  const spelled = ({ when }: Term): Set<string> => new Set(when.map((one) => JSON.stringify(one)));
  const wasTaken = (from: Term, term: Term): boolean =>
    from.less.some((less) => isWithin(less, term) && spelled(less).isSubsetOf(spelled(term)));
  if (wasTaken(a, b) || wasTaken(b, a)) return false;
  // What both must meet cannot tell them apart.
  const shared = spelled(a).intersection(spelled(b));
  return !areExclusive([...a.when, ...b.when].filter((one) => !shared.has(JSON.stringify(one))));
}
