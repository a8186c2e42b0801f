// Shows the page that the address names. Gradio runs this once, and supplies `element` and `trigger`.
const root = element.querySelector("#pb-root");
const TYPING_PAUSE_MS = 350;
let shown = "";
let latest = 0;
let refreshTimer;
let typingTimer;
let plotly;

const all = (selector) => [...root.querySelectorAll(selector)];

function go(query, { replace = false } = {}) {
  const params = new URLSearchParams(query);
  // Gradio's own parameters, such as the theme.
  new URLSearchParams(location.search).forEach((value, name) => name.startsWith("__") && params.set(name, value));
  history[replace ? "replaceState" : "pushState"](null, "", `?${params}`);
  // On a Space this page is in a frame, and the address bar belongs to the page around it.
  if (window.parent !== window) window.parent.postMessage({ queryString: `?${params}` }, "https://huggingface.co");
  load();
}

async function load({ refresh = false } = {}) {
  clearTimeout(refreshTimer);
  const ticket = ++latest;
  if (!refresh) root.setAttribute("aria-busy", "true");
  const html = await fetch(`board/page${location.search}`)
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  if (ticket !== latest) return;
  root.toggleAttribute("data-offline", html === null);
  if (html !== null && html !== shown && !(refresh && isInUse())) show(html, refresh);
  root.removeAttribute("aria-busy");
  refreshLater();
}

function refreshLater() {
  const seconds = Number(root.firstElementChild?.dataset.refresh ?? 5);
  refreshTimer = setTimeout(() => (document.hidden ? refreshLater() : load({ refresh: true })), 1000 * seconds);
}

// A refresh must not take a ticked row, selected text or an open menu from under the visitor.
function isInUse() {
  const openMenu = CSS.supports("selector(:open)") && root.querySelector("select:open");
  return Boolean(openMenu || root.querySelector("[data-row]:checked") || !getSelection().isCollapsed);
}

function show(html, refresh) {
  const landmark = (id) => document.getElementById(id)?.dataset.item;
  const before = { tab: root.firstElementChild?.dataset.tab, item: landmark("pb-item"), twin: landmark("pb-twin") };
  const open = all("details[id][open]").map((details) => details.id);
  const scrolled = all(".scroll").map((box) => [box.id, box.scrollLeft]);
  const focused = root.contains(document.activeElement) ? document.activeElement : null;
  all(".plot").forEach((plot) => window.Plotly?.purge(plot));

  root.innerHTML = shown = html;
  const { tab, title } = root.firstElementChild.dataset;
  document.title = `${title} · Prefboard`;
  document.body.dataset.pbTab = tab;
  if (tab === before.tab) {
    open.forEach((id) => document.getElementById(id)?.setAttribute("open", ""));
    scrolled.forEach(([id, left]) => document.getElementById(id)?.scrollTo(left, 0));
    restoreFocus(focused);
  } else {
    window.scrollTo(0, 0);
    root.querySelector("[aria-selected=true]").scrollIntoView({ block: "nearest", inline: "nearest" });
  }
  if (tab === "submit" && tab !== before.tab) trigger("select");
  const moved = ["twin", "item"].find((name) => landmark(`pb-${name}`) && landmark(`pb-${name}`) !== before[name]);
  if (moved && !refresh) document.getElementById(`pb-${moved}`).scrollIntoView({ block: "start" });
  drawPlots();
}

function restoreFocus(old) {
  const fresh = old?.id && document.getElementById(old.id);
  if (!fresh) return;
  fresh.focus({ preventScroll: true });
  if (old.type === "search") {
    fresh.value = old.value;
    fresh.setSelectionRange(old.selectionStart, old.selectionEnd);
  }
}

// Only the field that changed is written to the address, so whatever else a link has set stays as it is.
function apply(field) {
  if (!field.isConnected) field = document.getElementById(field.id);
  if (!field) return;
  // While a page is on its way, the address is ahead of the form.
  const params = new URLSearchParams(root.hasAttribute("aria-busy") ? location.search : field.form.dataset.start);
  const resets = ["page", "item", "twin", ...(field.dataset.resets ?? "").split(" ")];
  const isReset = (name) =>
    resets.some((reset) => (reset.endsWith("*") ? name.startsWith(reset.slice(0, -1)) : name === reset));
  [...params.keys()].filter((name) => isReset(name) && !["tab", "run", "show"].includes(name)).forEach((name) => params.delete(name));
  params.delete(field.name);
  new FormData(field.form).getAll(field.name).forEach((value) => value && params.append(field.name, value));
  go(params, { replace: field.type === "search" });
}

function chosenRows(table) {
  return all(`[data-table="${table}"] [data-row]:checked`).map((box) => box.dataset.row);
}

function withParams(link, params) {
  const [path, query] = link.getAttribute("href").split("?");
  const merged = new URLSearchParams(query);
  for (const [name, values] of Object.entries(params)) {
    merged.delete(name);
    values.forEach((value) => merged.append(name, value));
  }
  link.setAttribute("href", `${path}?${merged}`);
}

function onRowChosen(box) {
  const table = box.closest("[data-table]").dataset.table;
  const rows = chosenRows(table);
  all(`[data-export="${table}"]`).forEach((link) => withParams(link, { row: rows }));
  const label = root.querySelector(`[data-table="${table}"] .exports`).firstChild;
  label.textContent = rows.length ? `Export ${rows.length} chosen ` : "Export ";
  const offer = document.getElementById("pb-compare-chosen");
  if (!offer) return;
  offer.hidden = rows.length !== 2;
  withParams(offer.firstElementChild, { run: rows.slice(0, 1), other: rows.slice(1, 2) });
}

async function copyPermalink(link) {
  try {
    await navigator.clipboard.writeText(link.href);
    link.textContent = "Copied";
    setTimeout(() => (link.textContent = "Copy permalink"), 1500);
  } catch {
    window.prompt("Copy this link", link.href);
  }
}

async function drawPlots() {
  if (!root.querySelector(".plot")) return;
  plotly ??= new Promise((onload) =>
    document.head.append(Object.assign(document.createElement("script"), { src: "board/plotly.js", onload })),
  );
  await plotly;
  const { color, fontFamily } = getComputedStyle(root);
  for (const plot of all(".plot")) {
    const { data, layout } = JSON.parse(plot.dataset.figure);
    const clear = "rgba(0,0,0,0)";
    Object.assign(layout, { paper_bgcolor: clear, plot_bgcolor: clear, font: { color, family: fontFamily, size: 12 } });
    layout.xaxis.gridcolor = layout.yaxis.gridcolor = "rgba(128,128,128,0.2)";
    await window.Plotly.newPlot(plot, data, layout, { displayModeBar: false, responsive: true });
    plot.on("plotly_click", ({ points }) => go(points[0].customdata));
  }
}

document.addEventListener("click", (event) => {
  const target = event.target;
  if (!target.closest(".pb") || event.button || event.metaKey || event.ctrlKey || event.shiftKey) return;
  const onRow = !target.closest("a, .pick") && getSelection().isCollapsed && target.closest("[data-table] tbody tr");
  const link = target.closest('a[href^="?"]') || (onRow && onRow.querySelector('a[href^="?"]'));
  if (!link) return;
  event.preventDefault();
  if (link.hasAttribute("data-copy")) copyPermalink(link);
  else go(link.getAttribute("href"));
});
root.addEventListener("change", ({ target }) => {
  if (target.dataset.row) onRowChosen(target);
  else if (target.form && target.type !== "search") apply(target);
});
root.addEventListener("input", ({ target }) => {
  if (target.type !== "search") return;
  clearTimeout(typingTimer);
  typingTimer = setTimeout(() => apply(target), TYPING_PAUSE_MS);
});
root.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("popstate", () => load());
new MutationObserver(drawPlots).observe(document.body, { attributeFilter: ["class"] }); // light or dark
load();
