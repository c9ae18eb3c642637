// Which amounts of a result count the same thing twice, as a part and its whole do.
import type { Origin } from "../plot/facts.ts";
import {
  type Choice,
  choiceIn,
  isOperation,
  referencesIn,
  withoutCollation,
} from "../query/expressions.ts";
import { definitionsOf, storedColumnOf } from "../query/lineage.ts";
import type { Call, Expression, Scope, Select } from "../query/model.ts";
import {
  areExclusive,
  compared,
  type Condition,
  conditionOf,
  conditionsIn,
  isPresent,
  keyOf,
} from "./conditions.ts";

/** Each CTE of a chain can double the work. What is not followed by then is taken to overlap. */
const MOST_STEPS = 10_000;
const MOST_SUBTRACTED = 8;

/** What an amount adds up. */
interface Term {
  /** The columns that are multiplied, or the tables whose rows are counted. */
  of: string[];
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

class Reading {
  repeats = false;
  #steps = 0;

  overlap(some: Term[], others: Term[]): boolean {
    const isSameThing = (a: Term, b: Term): boolean => isWithin(a, b) || isWithin(b, a);
    return this.#steps > MOST_STEPS ||
      some.some((a) =>
        others.some((b) =>
          isSameThing(a, b) && (this.#isSpent(1 + a.when.length + b.when.length) || shareRows(a, b))
        )
      );
  }

  ofBranches(branches: Expression[], sum?: Call): Term[] {
    const all = branches.map((one) => where(conditionsIn(one.scope), this.#termsOf(one, sum)));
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
      return rows(isPresent(one)).map((term) => table ? { ...term, of: [table.name] } : term);
    }
    if (one.kind === "subquery") {
      return this.ofBranches(one.select.scopes.map(({ results }) => results[0].expression));
    }
    if (one.kind === "column" || one.kind === "unknown") {
      return [termOf([keyOf(one)])];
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
    return [termOf(referencesIn(one).map(keyOf))];
  }
}

function isTest({ kind, operator }: Expression & { operator?: string }): boolean {
  return kind === "operation" &&
    /^([<>]?=|<>?|>)$|IS|IN|AND|OR|NOT|BETWEEN|LIKE|GLOB/.test(operator!);
}

function termOf(of: string[]): Term {
  return { of, when: [], less: [] };
}

function where(conditions: Condition[], terms: Term[]): Term[] {
  return terms.map(({ of, when, less }) => ({
    of,
    when: [...conditions, ...when],
    less: where(conditions, less),
  }));
}

function rowsOf({ sources }: Scope): Term {
  const { select } = sources[0] ?? {};
  if (sources.length === 1 && select?.scopes.length === 1 && !select.isRecursive) {
    return where(conditionsIn(select.scopes[0]), [rowsOf(select.scopes[0])])[0];
  }
  return termOf(sources.map(({ table, name, start }) => table?.name ?? name ?? `${start}`));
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

function shareRows(a: Term, b: Term): boolean {
  const spelled = ({ when }: Term): Set<string> => new Set(when.map((one) => JSON.stringify(one)));
  const wasTaken = (from: Term, term: Term): boolean =>
    from.less.some((less) => isWithin(less, term) && spelled(less).isSubsetOf(spelled(term)));
  if (wasTaken(a, b) || wasTaken(b, a)) return false;
  // What both must meet cannot tell them apart.
  const shared = spelled(a).intersection(spelled(b));
  return !areExclusive([...a.when, ...b.when].filter((one) => !shared.has(JSON.stringify(one))));
}
