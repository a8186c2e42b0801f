// Shows the page that the address names. Gradio runs this once, and supplies `element` and `trigger`.
const root = element.querySelector("#pb-root");
const TYPING_PAUSE_MS = 350;
let shown = { query: null, html: null };
let latest = 0;
let refreshTimer;
let typing = null; // a search box whose text is not in the address yet
let typingTimer;
let landing = null; // scrolls to where the page that is on its way should open

const all = (selector) => [...root.querySelectorAll(selector)];

// Each key typed in one box joins the same step of the history.
function go(query, { typedIn = null, land = null } = {}) {
  const params = new URLSearchParams(query);
  // Gradio's own parameters, such as the theme.
  new URLSearchParams(location.search).forEach((value, name) => name.startsWith("__") && params.set(name, value));
  const replace = `?${params}` === location.search || (typedIn && typedIn === history.state?.typedIn);
  history.replaceState({ ...history.state, scrollY }, "");
  history[replace ? "replaceState" : "pushState"]({ typedIn }, "", `?${params}`);
  arrive(land);
}

function arrive(land) {
  // On a Space this page is in a frame, and the address bar belongs to the page around it.
  if (window.parent !== window) window.parent.postMessage({ queryString: location.search }, "https://huggingface.co");
  clearTimeout(typingTimer);
  typing = null;
  landing = land;
  root.setAttribute("aria-busy", "true");
  load();
}

async function load() {
  clearTimeout(refreshTimer);
  const ticket = ++latest;
  const params = new URLSearchParams(location.search);
  params.delete("view"); // Gradio's, while its API page is open
  const query = `?${params}`;
  const html = await fetch(`board/page${query}`)
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  if (ticket !== latest) return;
  root.toggleAttribute("data-offline", html === null);
  refreshLater();
  if (html === null) return;
  if (html !== shown.html || root.hasAttribute("aria-busy")) show(query, html);
  root.removeAttribute("aria-busy");
  drawPlots(root, go);
}

function refreshLater() {
  clearTimeout(refreshTimer);
  const seconds = Number(root.firstElementChild?.dataset.refresh ?? 5);
  refreshTimer = setTimeout(() => (document.hidden ? refreshLater() : load()), 1000 * seconds);
}

function show(query, html) {
  const landmarks = () => Object.fromEntries(all("[data-landmark]").map((at) => [at.dataset.landmark, at]));
  const before = { tab: document.body.dataset.pbTab, query: shown.query, landmarks: landmarks() };
  const ticked = all("[data-row]:checked").map((box) => [tableOf(box), box.dataset.row]);
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  // The server trims a search, and the space that was just typed must stay.
  const isBeingTyped = (box) => box === typing || box.value.trim() === box.getAttribute("value");
  patchChildren(root, fresh, isBeingTyped);
  shown = { query, html };

  const { tab, title } = root.firstElementChild.dataset;
  document.title = `${title} · Prefboard`;
  document.body.dataset.pbTab = tab;
  if (tab === before.tab) tickAgain(ticked);
  if (tab === "submit" && (tab !== before.tab || query !== before.query)) trigger("select");
  const opened = Object.entries(landmarks()).findLast(([name]) => !before.landmarks[name]);
  if (landing) landing();
  else if (opened) turnTo(opened[1]);
  else if (tab !== before.tab) window.scrollTo(0, 0);
  landing = null;
  refreshLater();
}

// The focus follows, unless it is on a button such as "Next item" that may be pressed again.
function turnTo(landmark) {
  landmark.scrollIntoView();
  if (!landmark.contains(document.activeElement)) landmark.focus({ preventScroll: true });
}

// Only the field that changed is written to the address, so whatever else a link has set stays as it is.
function apply(field) {
  if (typing && typing !== field) apply(typing);
  // While a page is on its way, the address is ahead of the form.
  const params = new URLSearchParams(root.hasAttribute("aria-busy") ? location.search : field.form.dataset.start);
  const resets = ["page", "item", "twin", ...(field.dataset.resets ?? "").split(" ")];
  const isReset = (name) =>
    resets.some((reset) => (reset.endsWith("*") ? name.startsWith(reset.slice(0, -1)) : name === reset));
  for (const name of [...params.keys()]) {
    if (name === field.name || (isReset(name) && !["tab", "run", "show"].includes(name))) params.delete(name);
  }
  new FormData(field.form).getAll(field.name).forEach((value) => value && params.append(field.name, value));
  go(params, { typedIn: field.type === "search" ? field.id : null });
}

function onTyped({ target, isComposing }) {
  if (target.type !== "search") return;
  typing = target;
  clearTimeout(typingTimer);
  if (!isComposing) typingTimer = setTimeout(() => target.isConnected && apply(target), TYPING_PAUSE_MS);
}

const tableOf = (box) => box.closest("[data-table]").dataset.table;

function tickAgain(ticked) {
  for (const box of all("[data-row]")) {
    box.checked = ticked.some(([table, row]) => table === tableOf(box) && row === box.dataset.row);
    if (box.checked) onRowChosen(box);
  }
}

function setParams(link, params) {
  const [path, query] = link.getAttribute("href").split("?");
  const merged = new URLSearchParams(query);
  for (const [name, values] of Object.entries(params)) {
    merged.delete(name);
    values.forEach((value) => merged.append(name, value));
  }
  link.setAttribute("href", `${path}?${merged}`);
}

function onRowChosen(box) {
  const table = box.closest("[data-table]");
  const rows = [...table.querySelectorAll("[data-row]:checked")].map((chosen) => chosen.dataset.row);
  table.querySelectorAll("[data-export]").forEach((link) => setParams(link, { row: rows }));
  table.querySelector(".exports").firstChild.textContent = rows.length ? `Export ${rows.length} chosen ` : "Export ";
  const offer = document.getElementById("pb-compare-chosen");
  if (offer?.dataset.for !== table.dataset.table) return;
  offer.hidden = rows.length !== 2;
  setParams(offer.firstElementChild, { run: rows.slice(0, 1), other: rows.slice(1, 2) });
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

function closeMenus(keeping) {
  all("details.field[open]").forEach((menu) => (menu.open = menu.contains(keeping)));
}

document.addEventListener("click", (event) => {
  const target = event.target;
  closeMenus(target);
  if (!target.closest(".pb") || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  const onRow = !target.closest("a, .pick") && getSelection().isCollapsed && target.closest("[data-table] tbody tr");
  const link = target.closest('a[href^="?"]') || (onRow && onRow.querySelector('a[href^="?"]'));
  if (!link) return;
  event.preventDefault();
  if (link.hasAttribute("data-copy")) return copyPermalink(link);
  const list = link.closest(".pager")?.parentElement;
  go(link.getAttribute("href"), { land: list && (() => list.scrollIntoView()) });
});
root.addEventListener("keydown", ({ target, key, altKey, metaKey }) => {
  if (key === "Escape") {
    target.closest("details.field")?.firstElementChild.focus();
    closeMenus(null);
  }
  if (key === "Enter" && target === typing) apply(target);
  if (target.role === "tab" && !altKey && !metaKey) {
    ({ ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling })[key]?.focus();
  }
});
root.addEventListener("change", ({ target }) => {
  if (target.dataset.row) onRowChosen(target);
  else if (target.form && target.type !== "search") apply(target);
});
root.addEventListener("input", onTyped);
root.addEventListener("compositionend", onTyped);
root.addEventListener("submit", (event) => event.preventDefault());
window.addEventListener("popstate", ({ state }) => arrive(state?.scrollY && (() => window.scrollTo(0, state.scrollY))));
new MutationObserver(() => drawPlots(root, go)).observe(document.body, { attributeFilter: ["class"] }); // light or dark
history.scrollRestoration = "manual";
arrive(null);
