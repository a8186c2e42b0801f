// Shows the page that the address names. Gradio runs this once, and supplies `element` and `trigger`.
const root = element.querySelector("#pb-root");
const TYPING_PAUSE_MS = 350;
const SCROLL_PAUSE_MS = 400;
const PLACE_IN_LIST = ["page", "item", "twin", "via"];
const KEEPING_THE_PLACE = ["run", "other", "mode", "columns", "scaled"]; // fields that leave a list as long as it was
let shownHtml = null;
let latest = 0;
let refreshTimer;
let typing = null; // a search box whose text is not in the address yet
let typingTimer;
let scrollTimer;
let landing = null; // scrolls to where the page that is on its way should open
let submitForm = null; // its values, by their names in the address
const waitingForPage = [];

const all = (selector) => [...root.querySelectorAll(selector)];
const isBusy = () => root.hasAttribute("aria-busy");
const isGradios = (name) => name.startsWith("__"); // such as the theme

// The address without what the server has no use for. `view` is Gradio's, while its API page is open.
function viewParams(query = location.search) {
  const params = [...new URLSearchParams(query)];
  return new URLSearchParams(params.filter(([name]) => !isGradios(name) && ![TICKED, "view"].includes(name)));
}

// Each key typed in one box joins the same step of the history.
function go(query, { typedIn = null, land = null } = {}) {
  const params = viewParams(query);
  const replace = `${params}` === `${viewParams()}` || (typedIn && typedIn === history.state?.typedIn);
  new URLSearchParams(location.search).forEach((value, name) => isGradios(name) && params.set(name, value));
  rememberScroll();
  history[replace ? "replaceState" : "pushState"]({ typedIn }, "", `?${params}`);
  arrive(land);
}

// Writes what is already on screen into the address, so it makes no step of the history.
function amendAddress(changes) {
  const params = new URLSearchParams(location.search);
  const differing = Object.entries(changes).filter(([name, values]) => `${params.getAll(name)}` !== `${values}`);
  if (!differing.length) return;
  for (const [name, values] of differing) {
    params.delete(name);
    values.forEach((value) => params.append(name, value));
  }
  history.replaceState(history.state, "", `?${params}`);
  tellAddressBar();
}

function rememberScroll() {
  if (!isBusy()) history.replaceState({ ...history.state, scrollY: scrollPosition() }, "");
}

function returnToView() {
  const y = history.state?.scrollY;
  arrive(y === undefined ? null : () => scrollPageTo(y));
}

function arrive(land) {
  tellAddressBar();
  clearTimeout(typingTimer);
  typing = null;
  landing = land;
  root.setAttribute("aria-busy", "true");
  load();
}

async function load() {
  clearTimeout(refreshTimer);
  const ticket = ++latest;
  const html = await fetch(`board/page?${viewParams()}`)
    .then((response) => (response.ok ? response.text() : null))
    .catch(() => null);
  if (ticket !== latest) return;
  root.toggleAttribute("data-offline", html === null);
  refreshLater();
  waitingForPage.splice(0).forEach((resume) => resume());
  if (html === null) return;
  if (html !== shownHtml || isBusy()) show(html);
  root.removeAttribute("aria-busy");
  drawPlots(root, go);
}

// Resolves once the page shows all that was typed and chosen, or the board turns out to be away.
async function caughtUp() {
  if (typing) apply(typing);
  if (isBusy()) await new Promise((resume) => waitingForPage.push(resume));
}

function refreshLater() {
  clearTimeout(refreshTimer);
  const seconds = Number(root.firstElementChild?.dataset.refresh ?? 5);
  refreshTimer = setTimeout(() => (document.hidden ? refreshLater() : load()), 1000 * seconds);
}

function onScreen() {
  return {
    tab: document.body.dataset.pbTab,
    landmarks: Object.fromEntries(all("[data-landmark]").map((at) => [at.dataset.landmark, at])),
    openRow: root.querySelector("#pb-item ~ * tr.current [data-row]")?.dataset.row,
    focused: root.contains(document.activeElement) ? document.activeElement : null,
  };
}

function show(html) {
  const before = onScreen();
  const fresh = Object.assign(document.createElement("template"), { innerHTML: html }).content;
  // The server trims a search, and the space that was just typed must stay.
  const isBeingTyped = (box) => box === typing || box.value.trim() === box.getAttribute("value");
  patchChildren(root, fresh, isBeingTyped);
  fitTables(root);
  shownHtml = html;

  const { tab, title, defaults } = root.firstElementChild.dataset;
  document.title = `${title} · Prefboard`;
  document.body.dataset.pbTab = tab;
  // What the server picked is written down, or a new result would swap it under the reader.
  const unnamed = [...new URLSearchParams(defaults)].filter(([name]) => !viewParams().has(name));
  amendAddress({ ...Object.fromEntries(unnamed.map(([name, value]) => [name, [value]])), [TICKED]: showTicks(root) });
  if (tab === "submit" && isBusy()) openSubmitForm();
  moveOn(before, onScreen());
  landing = null;
  refreshLater();
}

// Gradio fills the form from the address. One that has none of its values gets those that the form had last.
function openSubmitForm() {
  if (submitForm && !Object.keys(submitForm).some((name) => viewParams().has(name))) keepSubmitForm(submitForm);
  trigger("select");
}

function keepSubmitForm(values) {
  submitForm = values;
  if (viewParams().get("tab") !== "submit") return;
  amendAddress(values);
  setParams(root.querySelector("[data-copy]"), values);
}

// Takes the scroll position and the focus to what has opened, or back to the row of an item that has closed.
function moveOn(before, now) {
  const opened = Object.entries(now.landmarks).findLast(([name]) => !before.landmarks[name])?.[1];
  const hasClosed = now.tab === before.tab && !root.querySelector("#pb-item") && !now.focused?.form;
  const row = hasClosed && all("[data-row]").find((box) => box.dataset.row === before.openRow)?.closest("tr");
  if (landing) landing();
  else if (opened) scrollToTopOf(opened);
  else if (row) scrollToMiddleOf(row);
  else if (now.tab !== before.tab) scrollPageTo(0);

  // It stays on a button such as "Next item", which may be pressed again.
  if (opened && !opened.contains(now.focused)) opened.focus({ preventScroll: true });
  else if (row) row.querySelector("a").focus({ preventScroll: true });
  else if (before.focused && !now.focused) {
    const pager = before.focused.dataset.pages && all(`[data-pages="${before.focused.dataset.pages}"]`).at(-1);
    (pager || root.querySelector("[role=tabpanel]")).focus({ preventScroll: true });
  }
}

// Only the field that changed is written to the address, so whatever else a link has set stays as it is.
function apply(field) {
  if (typing && typing !== field) apply(typing);
  // While a page is on its way, the address is ahead of the form.
  const params = viewParams(isBusy() ? location.search : field.form.dataset.start);
  const place = KEEPING_THE_PLACE.includes(field.name) ? [] : PLACE_IN_LIST;
  [field.name, ...place, ...(field.dataset.resets ?? "").split(" ")].forEach((name) => params.delete(name));
  new FormData(field.form).getAll(field.name).forEach((value) => value && params.append(field.name, value));
  go(params, { typedIn: field.type === "search" ? field.id : null });
}

function onTyped({ target, isComposing }) {
  if (target.type !== "search") return;
  typing = target;
  clearTimeout(typingTimer);
  if (!isComposing) typingTimer = setTimeout(() => target.isConnected && apply(target), TYPING_PAUSE_MS);
}

// Text that was just typed goes into the history first, and along with a link that stays on this tab.
function follow(link) {
  const params = new URLSearchParams(link.getAttribute("href"));
  const box = typing;
  if (box) apply(box);
  if (box && link.role !== "tab" && params.get("tab") === document.body.dataset.pbTab) params.set(box.name, box.value);
  const list = link.closest(".pager")?.parentElement;
  go(params, { land: list && (() => scrollToTopOf(list)) });
}

// The clipboard is handed a promise, since a browser lets a page write to it only straight after a click.
async function copyPermalink(link) {
  const text = caughtUp().then(() => (isBusy() ? location.href : link.href));
  try {
    const content = text.then((address) => new Blob([address], { type: "text/plain" }));
    await navigator.clipboard.write([new ClipboardItem({ "text/plain": content })]);
    link.textContent = "Copied";
    setTimeout(() => (link.textContent = "Copy permalink"), 1500);
  } catch {
    window.prompt("Copy this link", await text);
  }
}

async function exportWhenCaughtUp({ id }) {
  await caughtUp();
  if (!isBusy()) document.getElementById(id)?.click();
}

function onTicksChanged() {
  const ticks = showTicks(root);
  if (!isBusy()) amendAddress({ [TICKED]: ticks });
}

function closeMenus(keeping) {
  all("details.field[open]").forEach((menu) => (menu.open = menu.contains(keeping)));
}

document.addEventListener("click", (event) => {
  const target = event.target;
  closeMenus(target);
  if (!target.closest(".pb") || event.button || event.metaKey || event.ctrlKey || event.shiftKey || event.altKey) return;
  if (target.matches("[data-untick]")) {
    const table = target.closest("[data-table]");
    untick(root, table);
    table.querySelector("[data-export]").focus();
    return onTicksChanged();
  }
  if (target.matches("[data-export]") && (typing || isBusy())) {
    event.preventDefault();
    return exportWhenCaughtUp(target);
  }
  const onRow = !target.closest("a, .pick") && getSelection().isCollapsed && target.closest("[data-table] tbody tr");
  const link = target.closest('a[href^="?"]') || (onRow && onRow.querySelector('a[href^="?"]'));
  if (!link) return;
  event.preventDefault();
  if (link.hasAttribute("data-copy")) copyPermalink(link);
  else follow(link);
});
root.addEventListener("keydown", ({ target, key, altKey, metaKey }) => {
  if (key === "Escape") {
    target.closest("details.field")?.firstElementChild.focus();
    closeMenus(null);
    target.closest("#pb-item")?.querySelector("#pb-close")?.click();
  }
  if (key === "Enter" && target === typing) apply(target);
  if (target.role === "tab" && !altKey && !metaKey) {
    ({ ArrowLeft: target.previousElementSibling, ArrowRight: target.nextElementSibling })[key]?.focus();
  }
});
root.addEventListener("change", ({ target }) => {
  if (target.dataset.row) {
    noteTick(root, target);
    onTicksChanged();
  } else if (target.form && target.type !== "search") apply(target);
});
root.addEventListener("input", onTyped);
root.addEventListener("compositionend", onTyped);
root.addEventListener("submit", (event) => event.preventDefault());
document.addEventListener("pb-submit-form", ({ detail }) => shownHtml && !isBusy() && keepSubmitForm(detail));
window.addEventListener("popstate", returnToView);
watchScrolling(() => {
  clearTimeout(scrollTimer);
  scrollTimer = setTimeout(rememberScroll, SCROLL_PAUSE_MS);
});
new MutationObserver(() => drawPlots(root, go)).observe(document.body, { attributeFilter: ["class"] }); // light or dark
keepTablesFitted(root);
watchReports(root, (note) => trigger("submit", note));
history.scrollRestoration = "manual";
returnToView();
