// The heat maps: a band of keys to a row of pixels, and a sample to a column.
import { byId, clock, count, element } from "./format.js";

/**
 * @typedef {{time_us: number, reads: number[], writes: number[]}} Sample
 * @typedef {{starts: string[], samples: Sample[]}} Heat
 * @typedef {"reads" | "writes"} Kind
 */

/**
 * @param {string} name Of a CSS property whose value is #rrggbb.
 * @returns {number[]}
 */
function colour(name) {
  const hex = getComputedStyle(document.documentElement).getPropertyValue(name).trim();
  return [1, 3, 5].map((at) => Number.parseInt(hex.slice(at, at + 2), 16));
}

/**
 * @param {number[][]} stops Three colours, from cold to hot.
 * @param {number} level From 0 to 1.
 */
function shade(stops, level) {
  const lower = level < 0.5 ? 0 : 1;
  const part = 2 * level - lower;
  return stops[lower].map((from, i) => from + (stops[lower + 1][i] - from) * part);
}

/**
 * @param {Heat} heat
 * @param {number} band
 * @param {Sample} sample
 */
function describe(heat, band, sample) {
  const from = band ? `'${heat.starts[band]}'` : "the start";
  const to = band + 1 < heat.starts.length ? `'${heat.starts[band + 1]}'` : "the end";
  const rates = `${count(sample.reads[band])} reads and ${count(sample.writes[band])} writes`;
  return `${rates} a second from ${from} to ${to}`;
}

/**
 * @param {Heat} heat
 * @param {Kind} kind
 */
function paint(heat, kind) {
  const { starts, samples } = heat;
  const canvas = /** @type {HTMLCanvasElement} */ (byId(kind));
  const stops = ["--cold", `--${kind}`, `--${kind}-hot`].map(colour);
  const peak = Math.max(...samples.map((sample) => Math.max(...sample[kind])));
  const image = new ImageData(samples.length, starts.length);
  samples.forEach((sample, x) => {
    sample[kind].forEach((rate, y) => {
      // The square root keeps a light load visible beside a heavy one.
      const level = Math.sqrt(rate / Math.max(peak, 1));
      image.data.set([...shade(stops, level), 255], 4 * (y * samples.length + x));
    });
  });
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  canvas.onpointermove = ({ offsetX, offsetY }) => {
    const sample = samples[Math.floor((offsetX / canvas.clientWidth) * samples.length)];
    const band = Math.floor((offsetY / canvas.clientHeight) * starts.length);
    if (!sample || !(band in starts)) return;
    byId("reading").textContent = `At ${clock(sample.time_us)}: ${describe(heat, band, sample)}`;
  };
  byId(`${kind}-peak`).textContent = `${count(peak)}/s`;
  const marks = [0, samples.length >> 1, samples.length - 1];
  byId(`${kind}-times`).replaceChildren(
    ...marks.map((at) => element("span", "", clock(samples[at].time_us))),
  );
}

const darkness = matchMedia("(prefers-color-scheme: dark)");

/** @param {Heat} heat */
export function showHeat(heat) {
  darkness.onchange = () => showHeat(heat);
  const latest = heat.samples.at(-1);
  if (!latest) return;
  const loads = latest.reads.map((reads, band) => reads + latest.writes[band]);
  const most = Math.max(...loads);
  const hottest = most > 0 ? loads.indexOf(most) : -1;
  byId("bands").replaceChildren(
    ...heat.starts.map((start, band) => {
      const label = element("li", band === hottest ? "hottest" : "", start || "(start)");
      label.title = start;
      return label;
    }),
  );
  paint(heat, "reads");
  paint(heat, "writes");
  if (document.querySelector("canvas:hover")) return;
  const share = Math.round((100 * most) / loads.reduce((sum, load) => sum + load));
  byId("reading").textContent =
    hottest < 0
      ? "No requests now."
      : `Hottest now, with ${share}% of requests: ${describe(heat, hottest, latest)}`;
}
