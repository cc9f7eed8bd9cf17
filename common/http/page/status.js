// Fetches status.json over and over, and shows it. The address's fragment names the chosen table.
import { byId, clock, count, element, shortNames, size } from "./format.js";
import { showHeat } from "./heat.js";

/**
 * @typedef {{bytes: number, reads: number, writes: number}} Load
 * @typedef {Load & {tablets: number, unowned: number, failing: number, recovering: number}} Census
 * @typedef {Load & {start: string, end: string, server: string, files: number, hot_row: string,
 *   problem: string}} Tablet
 * @typedef {{name: string, gc: string, group: string, compression: string}} Family
 * @typedef {{name: string, tablet_count: number, families: Family[], tablets: Tablet[],
 *   heat: import("./heat.js").Heat}} Focus
 * @typedef {{master: string, totals: Census & {tables: number}, focus: Focus | null,
 *   servers: (Census & {address: string, state: string})[], tables: (Census & {name: string})[],
 *   events: {time_us: number, kind: string, text: string}[]}} Cluster
 * @typedef {{self: {program: string, address: string, version: string, ready: boolean},
 *   cluster: Cluster | null, code: string, error: string}} Status
 */

/**
 * A heading, what to show of a record, and a class.
 * @template T
 * @typedef {[string, (record: T) => Node | string, string?]} Column
 */

const REFRESH_MS = 2000;
const PATIENCE_MS = 10000;

/**
 * @template T
 * @param {string} id
 * @param {T[]} records
 * @param {Column<T>[]} columns
 */
function showTable(id, records, columns) {
  const headings = columns.map(([heading, , style = ""]) => element("th", style, heading));
  const rows = records.map((record) =>
    element("tr", "", ...columns.map(([, show, style = ""]) => element("td", style, show(record)))),
  );
  const table = element("table", "", element("tr", "", ...headings), ...rows);
  const shown = byId(id);
  // Left alone if it can be, so that a selection or the keyboard's focus in it lasts.
  if (!table.isEqualNode(shown.firstChild)) shown.replaceChildren(rows.length ? table : "None.");
}

/**
 * @param {string} text
 * @param {string} tone
 */
function badge(text, tone) {
  return element("span", `badge ${tone}`, text);
}

/** @param {string} text */
function key(text) {
  return Object.assign(element("span", "key", text), { title: text });
}

/**
 * @param {Load[]} records
 * @returns {Column<Load>[]}
 */
function loadColumns(records) {
  const most = Math.max(1, ...records.map((each) => each.reads + each.writes));
  /** @param {Load} load */
  const bar = (load) => {
    const parts = /** @type {const} */ (["reads", "writes"]).map((kind) => {
      const part = element("span", kind);
      part.style.width = `${(100 * load[kind]) / most}%`;
      return part;
    });
    return element("span", "bar", ...parts);
  };
  return [
    ["Size", (each) => size(each.bytes), "number"],
    ["Reads/s", (each) => count(each.reads), "number"],
    ["Writes/s", (each) => count(each.writes), "number"],
    ["", bar],
  ];
}

/** @param {Census} census */
function tabletCount({ tablets, unowned, failing }) {
  const down = unowned + failing;
  return down ? badge(`${count(down)} of ${count(tablets)} down`, "bad") : count(tablets);
}

/** @param {Tablet} tablet */
function remark({ problem, server, hot_row }) {
  if (problem) return element("span", "bad", problem);
  if (!server) return badge("no owner", "bad");
  return hot_row ? element("span", "warn", `hot row '${hot_row}'`) : "";
}

/** @param {Focus | null} focus */
function showFocus(focus) {
  for (const part of ["heat", "tablets", "families"]) byId(`focus-${part}`).hidden = !focus;
  if (!focus) return;
  const name = shortNames(focus.name);
  const cut = focus.tablets.length < focus.tablet_count;
  const part = `: the busiest ${focus.tablets.length} of ${count(focus.tablet_count)}`;
  byId("focus-name").textContent = byId("families-note").textContent = name;
  byId("tablets-note").textContent = name + (cut ? part : "");
  showHeat(focus.heat);
  showTable("tablets", focus.tablets, [
    ["From", (tablet) => key(tablet.start || "(start)")],
    ["To", (tablet) => key(tablet.end || "(end)")],
    ["Server", (tablet) => tablet.server],
    ["Files", (tablet) => count(tablet.files), "number"],
    ...loadColumns(focus.tablets),
    ["", remark, "prose"],
  ]);
  showTable("families", focus.families, [
    ["Family", (family) => family.name],
    ["Drops", (family) => family.gc],
    ["Locality group", (family) => family.group],
    ["Compression", (family) => family.compression, "prose"],
  ]);
}

/**
 * @param {string} name
 * @param {Focus | null} focus
 */
function tableLink(name, focus) {
  const link = element("a", "", shortNames(name));
  link.setAttribute("href", `#${new URLSearchParams({ table: name })}`);
  if (name === focus?.name) link.setAttribute("aria-current", "true");
  return link;
}

/** @param {Cluster} cluster */
function showCluster({ totals, servers, tables, events, focus }) {
  const figures = Object.entries({
    "Tablet servers": count(servers.length),
    Tables: count(totals.tables),
    Tablets: count(totals.tablets),
    Data: size(totals.bytes),
    "Reads a second": count(totals.reads),
    "Writes a second": count(totals.writes),
  });
  byId("totals").replaceChildren(
    ...figures.map(([name, value]) =>
      element("div", "", element("dt", "", name), element("dd", "", value)),
    ),
  );
  showTable("servers", servers, [
    ["Address", (server) => server.address],
    ["State", ({ state }) => badge(state, state === "serving" ? "good" : "warn")],
    ["Tablets", tabletCount, "number"],
    ...loadColumns(servers),
  ]);
  byId("tables-note").textContent =
    tables.length < totals.tables ? `the busiest ${tables.length}` : "";
  const byName = [...tables].sort((a, b) => a.name.localeCompare(b.name));
  showTable("tables", byName, [
    ["Name", (table) => tableLink(table.name, focus)],
    ["Tablets", tabletCount, "number"],
    ...loadColumns(tables),
  ]);
  showTable("events", events, [
    ["Time", (event) => clock(event.time_us)],
    ["Event", ({ kind }) => badge(kind, kind === "failover" ? "bad" : "")],
    ["", (event) => shortNames(event.text), "prose"],
  ]);
  showFocus(focus);
}

/**
 * @param {string} verdict
 * @param {string} tone
 * @param {string} notice If there is one, what the page shows is out of date.
 */
function showVerdict(verdict, tone, notice = "") {
  Object.assign(byId("verdict"), { textContent: verdict, className: `badge ${tone}` });
  Object.assign(byId("notice"), { textContent: notice, hidden: !notice });
  byId("cluster").classList.toggle("stale", notice !== "");
}

/** @param {Status} status */
function show({ self, cluster, error }) {
  const own = `${self.program} ${self.version} at ${self.address}${self.ready ? "" : ", not ready"}`;
  const master = cluster?.master === self.address ? "active master" : `master ${cluster?.master}`;
  byId("identity").textContent = cluster ? `${own} · ${master}` : own;
  if (!cluster) return showVerdict("no master", "bad", `The master did not answer: ${error}`);
  const down = cluster.totals.unowned + cluster.totals.failing;
  if (!cluster.servers.length) showVerdict("no tablet servers", "bad");
  else if (down) showVerdict(`${count(down)} tablet${down > 1 ? "s" : ""} not served`, "bad");
  else showVerdict("all tablets served", "good");
  byId("cluster").hidden = false;
  showCluster(cluster);
}

// Unless one is chosen, the page keeps to the table that was the busiest when it opened.
let usualTable = "";

function wantedTable() {
  return new URLSearchParams(location.hash.slice(1)).get("table") ?? usualTable;
}

async function refresh() {
  const table = wantedTable();
  try {
    const response = await fetch(`status.json?${new URLSearchParams({ table })}`, {
      signal: AbortSignal.timeout(PATIENCE_MS),
    });
    if (!response.ok) throw new Error(await response.text());
    /** @type {Status} */
    const status = await response.json();
    if (table !== wantedTable()) return;
    if (table && ["NOT_FOUND", "INVALID_ARGUMENT"].includes(status.code)) {
      usualTable = location.hash = "";
      return;
    }
    usualTable ||= status.cluster?.focus?.name ?? "";
    show(status);
  } catch (failure) {
    showVerdict("no answer", "bad", `This server does not answer: ${failure}`);
  }
}

async function keepRefreshing() {
  if (!document.hidden) await refresh();
  setTimeout(keepRefreshing, REFRESH_MS);
}

addEventListener("hashchange", refresh);
keepRefreshing();
