// The rows that a visitor has ticked. A tick lasts while its row is searched or paged out of sight.
const TICKED = "ticked"; // in the address, as TABLE:ROW
const ticksByPlace = new Map(); // a place is a tab with its suite, split and mode

const tickOf = (box) => `${box.closest("[data-table]").dataset.table}:${box.dataset.row}`;

// The address supplies them only once, so that Back does not undo a tick.
function ticksIn(root) {
  const { place } = root.firstElementChild.dataset;
  if (!ticksByPlace.has(place)) ticksByPlace.set(place, new Set(new URLSearchParams(location.search).getAll(TICKED)));
  return ticksByPlace.get(place);
}

function setParams(link, params) {
  const [path, query] = link.getAttribute("href").split("?");
  const added = Object.entries(params).flatMap(([name, values]) => values.map((value) => [name, value]));
  // The rest keeps its spelling, since a permalink is read by people.
  const kept = query.split("&").filter((pair) => pair && !(pair.split("=")[0] in params));
  link.setAttribute("href", `${path}?${[...kept, `${new URLSearchParams(added)}`].filter(Boolean).join("&")}`);
}

// Brings the boxes, and the links that act on them, in line with the ticks. Returns those.
function showTicks(root) {
  const ticks = ticksIn(root);
  for (const table of root.querySelectorAll("[data-table]")) {
    const boxes = [...table.querySelectorAll("[data-row]")];
    boxes.forEach((box) => (box.checked = ticks.has(tickOf(box))));
    const inSight = boxes.filter((box) => box.checked).map(tickOf);
    const prefix = `${table.dataset.table}:`;
    const elsewhere = [...ticks].filter((tick) => tick.startsWith(prefix) && !inSight.includes(tick));
    const chosen = "paged" in table.dataset ? [...inSight, ...elsewhere] : inSight;
    showChosen(table, chosen.map((tick) => tick.slice(prefix.length)), chosen.length - inSight.length);
  }
  setParams(root.querySelector("[data-copy]"), { [TICKED]: [...ticks] });
  return [...ticks];
}

function showChosen(table, rows, nOutOfSight) {
  table.querySelectorAll("[data-export]").forEach((link) => setParams(link, { row: rows }));
  const count = table.querySelector("[data-chosen]");
  if (count) {
    count.textContent = rows.length ? ` ${rows.length} chosen${nOutOfSight ? ` (${nOutOfSight} not shown)` : ""}` : "";
    table.querySelector("[data-untick]").hidden = !rows.length;
  }
  const offer = document.getElementById("pb-compare-chosen");
  if (offer?.dataset.for !== table.dataset.table) return;
  offer.hidden = rows.length !== 2;
  setParams(offer.firstElementChild, { run: rows.slice(0, 1), other: rows.slice(1, 2) });
}

function noteTick(root, box) {
  ticksIn(root)[box.checked ? "add" : "delete"](tickOf(box));
}

function untick(root, table) {
  const ticks = ticksIn(root);
  ticks.forEach((tick) => tick.startsWith(`${table.dataset.table}:`) && ticks.delete(tick));
}
