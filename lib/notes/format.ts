// The notes file: Datasette's metadata, with a version. docs/guide.md has its specification.
import process from "node:process";
import { type Document, isNode, LineCounter, parseDocument, type Scalar, visit } from "yaml";
import * as z from "zod";
import { messageOf, ToolError } from "../errors.ts";

export const FORMAT_VERSION = 1;

const text = z.string("expected text").nullish();
const mapOf = <T extends z.ZodType>(value: T) =>
  z.record(z.string(), value, "expected names with their values").nullish();
const fields = <T extends z.ZodRawShape>(shape: T) =>
  z.object(shape, `expected fields such as ${Object.keys(shape)[0]}`);
const described = { description: text, description_html: text };

const Query = z.preprocess(
  (query) => typeof query === "string" ? { sql: query } : query,
  fields({ sql: z.string("expected SQL"), title: text, description: text }),
);
const Section = fields({
  tables: mapOf(fields({ ...described, columns: mapOf(text) }).nullable()),
  queries: mapOf(Query),
  path: z.union([z.string(), z.array(z.string())], "expected a path, or a list of them").nullish(),
  ...described,
});
const Content = fields({ databases: mapOf(Section.nullable()) }).nullable();

/** What a file says of one database. */
export type Section = z.output<typeof Section>;

export interface NotesFile {
  path: string;
  /** As it is on disk, with any BOM and CRLF. */
  source: string;
  document: Document;
  sections: Map<string, Section>;
}

/** Throws, naming the line, unless all that this release would read is in order. */
export function parseNotes(path: string, source: string): NotesFile {
  const lineCounter = new LineCounter();
  const fault = (offset: number, what: string): ToolError =>
    unusable(path, `line ${lineCounter.linePos(offset).line || 1}: ${what}`);
  const document = parseYaml(source.replace(/^\ufeff/, "").replace(/\r\n?/g, "\n"), lineCounter);
  const [error] = document.errors;
  // After a colon, a message quotes the file, which may speak of what is hidden.
  if (error) throw fault(error.pos[0], error.message.replace(/[:;] .*/s, ""));

  const version = document.get("version") ?? FORMAT_VERSION;
  if (Number(version) > FORMAT_VERSION) {
    throw new ToolError(
      "io_error",
      `The notes in "${path}" have version ${Number(version)}, and this release reads up to ` +
        `${FORMAT_VERSION}.`,
      { hint: "Have the user upgrade the server. The file is left as it is." },
    );
  }
  if (Number(version) !== FORMAT_VERSION) {
    throw fault(offsetOf(document, ["version"]), `expected version ${FORMAT_VERSION}`);
  }

  visit(document, {
    Map(_, { items }) {
      const seen = new Set<unknown>();
      for (const { value, range } of items.map(({ key }) => key as Scalar.Parsed)) {
        if (seen.has(value)) throw fault(range[0], "this name is already used above");
        seen.add(value);
      }
    },
    Alias(_, alias) {
      if (!alias.resolve(document)) {
        throw fault(alias.range![0], "text that starts with * needs quotes");
      }
    },
  });
  const { data, error: misfit } = Content.safeParse(dataOf(document, path));
  if (misfit) throw fault(offsetOf(document, misfit.issues[0].path), misfit.issues[0].message);
  const sections = Object.entries(data?.databases ?? {});
  return {
    path,
    source,
    document,
    sections: new Map(sections.map(([name, one]) => [name, one ?? {}])),
  };
}

export function unusable(path: string, why: string): ToolError {
  return new ToolError("io_error", `The notes in "${path}" cannot be used: ${why}.`, {
    hint: "Have the user mend the file. It is left as it is.",
  });
}

function parseYaml(source: string, lineCounter: LineCounter): Document {
  // The library looks in the environment for its debugging switches, which Deno would refuse.
  const { env } = process;
  process.env = {};
  try {
    return parseDocument(source, {
      // Every value is text, so a column named `no` or a note `007` stays as it was typed.
      schema: "failsafe",
      customTags: ["null"],
      stringKeys: true,
      merge: true,
      // Its own check takes quadratic time.
      uniqueKeys: false,
      prettyErrors: false,
      lineCounter,
    });
  } finally {
    process.env = env;
  }
}

function dataOf(document: Document, path: string): unknown {
  try {
    return document.toJS();
  } catch (error) {
    throw unusable(path, messageOf(error));
  }
}

/** Where the value at these keys starts or, if there is none, the nearest one around it. */
function offsetOf(document: Document, keys: PropertyKey[]): number {
  const node = document.getIn(keys, true);
  if (isNode(node)) return node.range![0];
  return keys.length > 0 ? offsetOf(document, keys.slice(0, -1)) : 0;
}
