// Timing, and figures printed as Markdown tables.

export function median(values: number[]): number {
  return percentile(values, 0.5);
}

export function percentile(values: number[], share: number): number {
  return values.toSorted((a, b) => a - b)[Math.floor(share * (values.length - 1) + 0.5)];
}

export function geometricMean(values: number[]): number {
  return Math.exp(values.reduce((sum, value) => sum + Math.log(value), 0) / values.length);
}

export async function timed<T>(work: () => Promise<T> | T): Promise<[ms: number, value: T]> {
  const start = performance.now();
  const value = await work();
  return [performance.now() - start, value];
}

export function figure(value: number): string {
  return value.toLocaleString(
    "en-US",
    value < 100 ? { maximumSignificantDigits: value < 1 ? 2 : 3 } : { maximumFractionDigits: 0 },
  );
}

export function percent(part: number, whole: number): string {
  return `${(100 * part / whole).toFixed(1)}% (${part} of ${whole})`;
}

/** Prints a table's head and returns the function that prints each row, as it is measured. */
export function table(title: string, ...heads: string[]): (...cells: (string | number)[]) => void {
  const row = (...cells: (string | number)[]): void =>
    console.log(
      `| ${cells.map((cell) => typeof cell === "number" ? figure(cell) : cell).join(" | ")} |`,
    );
  console.log(`\n### ${title}\n`);
  row(...heads);
  row(...heads.map(() => "---"));
  return row;
}
