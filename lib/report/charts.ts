// All that draws, behind one import that is made on first use.
export { loadChart } from "./chart_data.ts";
export { drawingOf } from "./chart_options.ts";
export { summarizeChart } from "./chart_summary.ts";
export { renderPng } from "./render.ts";
export { buildReport } from "./report.ts";
export { VIEW_HTML } from "./view.ts";
