// deno task build: the self-contained bundle in dist/.
import { bundle } from "./support/bundle.ts";

// Not to stdout: npm runs this while packing, and prints the tarball's name there.
console.error(`Built ${await bundle()}`);
