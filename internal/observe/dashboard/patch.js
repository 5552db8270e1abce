// Updates a page in place, so that focus, selection and scrolling stay.

/**
 * Makes a node like another.
 * @param {Node} old
 * @param {Node} fresh
 */
export function patch(old, fresh) {
  if (!(old instanceof Element && fresh instanceof Element)) {
    if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
    return;
  }
  if (old.isEqualNode(fresh) || old.matches("input[type=search]")) return;
  patchAttributes(old, fresh);
  const [had, wanted] = [[...old.childNodes], [...fresh.childNodes]];
  wanted.forEach((child, i) => {
    if (i >= had.length) old.append(child);
    else if (had[i].nodeName === child.nodeName) patch(had[i], child);
    else had[i].replaceWith(child);
  });
  had.slice(wanted.length).forEach((child) => child.remove());
  if (old.matches(".chart")) old.dispatchEvent(new Event("chartupdate", { bubbles: true }));
}

/**
 * @param {Element} old
 * @param {Element} fresh
 */
function patchAttributes(old, fresh) {
  for (const name of old.getAttributeNames()) {
    if (!fresh.hasAttribute(name)) old.removeAttribute(name);
  }
  for (const attribute of fresh.attributes) {
    if (old.getAttribute(attribute.name) !== attribute.value) {
      old.setAttributeNode(/** @type {Attr} */ (attribute.cloneNode()));
    }
  }
}
