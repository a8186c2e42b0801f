// Makes the page on screen match a fresh copy while keeping its nodes. So focus, typing, selected text, scroll
// positions, open menus and drawn plots all outlast an update.
function patch(old, fresh, isBeingTyped) {
  if (old.nodeType !== Node.ELEMENT_NODE) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.matches(".plot") || fresh.matches(".plot")) {
    if (old.dataset.figure !== fresh.dataset.figure) old.replaceWith(fresh);
    return;
  }
  const { value, checked } = fresh;
  // The visitor opens and closes a section. The server only opens one that has gained something to show.
  if (old.matches("details")) fresh.open = old.open || (fresh.dataset.inUse && !old.dataset.inUse);
  for (const name of old.getAttributeNames()) if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  for (const { name, value } of fresh.attributes) if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  patchChildren(old, fresh, isBeingTyped);
  if (old.type === "checkbox") old.checked = checked;
  else if (old.matches("input, select") && old.value !== value && !isBeingTyped(old)) old.value = value;
}

// Children with an ID are matched by it, and the others by their order.
function patchChildren(old, fresh, isBeingTyped) {
  const wanted = [...fresh.childNodes];
  const ids = new Set(wanted.map((node) => node.id));
  [...old.children].filter((child) => child.id && !ids.has(child.id)).forEach((child) => child.remove());
  let next = old.firstChild;
  const dropUntil = (end) => {
    while (next !== end) {
      const dropped = next;
      next = dropped.nextSibling;
      dropped.remove();
    }
  };
  for (const node of wanted) {
    let match = next;
    while (node.id && match && match.id !== node.id) match = match.nextSibling;
    if (match?.nodeName === node.nodeName && match.id === node.id) {
      dropUntil(match);
      next = match.nextSibling;
      patch(match, node, isBeingTyped);
    } else {
      old.insertBefore(node, next);
    }
  }
  dropUntil(null);
}
