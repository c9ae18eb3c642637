// A date that is compared, read or subtracted as if it were stored in another form.
import { isCall } from "../query/expressions.ts";
import { affinityOf } from "../query/types.ts";
import type { Check } from "./check.ts";
import { misformatted, unknownModifier } from "./dates/arguments.ts";
import { comparedWithNumber, miscompared, misspelt } from "./dates/comparing.ts";
import { miscomputed, misread } from "./dates/computing.ts";
import { type Dated, datedOf, remedy, storage } from "./dates/dated.ts";
import { orderedTermsOf } from "./inspection.ts";

const DATE_FUNCTIONS = ["date", "time", "datetime", "julianday", "unixepoch", "strftime"];

export const dateFormat: Check = {
  name: "date_format",
  async *find(inspection) {
    for (const part of inspection.parts) {
      const finding = isCall(part, ...DATE_FUNCTIONS)
        ? misformatted(part) ?? unknownModifier(part) ?? await misread(inspection, part)
        : await miscomputed(inspection, part);
      if (finding) yield finding;
    }
    for (const comparison of inspection.comparisons) {
      const finding = misspelt(comparison) ?? await miscompared(inspection, comparison) ??
        await comparedWithNumber(inspection, comparison);
      if (finding) yield finding;
    }
    for (const term of orderedTermsOf(inspection)) {
      const dated = affinityOf(term) !== "integer" && await datedOf(inspection, term);
      if (dated && isOutOfOrder(dated)) {
        yield `${storage(dated)}, which does not sort as dates do. ${remedy(dated)}`;
      }
    }
  },
};

function isOutOfOrder({ time: { isOrdered, reading }, sample }: Dated): boolean {
  if (isOrdered || !reading) return false;
  const times = sample.map(String).sort().flatMap((text) => reading.momentOf(text)?.ms ?? []);
  return times.some((ms, at) => ms < times[at - 1]);
}
