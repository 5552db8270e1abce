// The keyboard: shortcuts, and moving through the rows of a table.

/** @returns {HTMLElement[]} */
const rows = () => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("main tbody th a"))];

/** @param {number} step */
function moveByRow(step) {
  const all = rows();
  all[Math.max(0, Math.min(all.findIndex((a) => a === document.activeElement) + step, all.length - 1))]?.focus();
}

/**
 * Keeps the keyboard on the link that it was on, while an update moves the rows.
 * @param {() => void} update
 */
export function keepFocus(update) {
  const link = document.activeElement?.closest("main tbody a")?.getAttribute("href");
  update();
  if (link && document.activeElement?.getAttribute("href") !== link) {
    rows().find((a) => a.getAttribute("href") === link)?.focus();
  }
}

document.addEventListener("keydown", (event) => {
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLInputElement) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  /** @type {HTMLElement | null} */
  const target = document.querySelector(`[aria-keyshortcuts="${CSS.escape(event.key)}"]`);
  if (target) {
    event.preventDefault();
    target.focus();
    target.click();
  } else if (event.key === "j" || event.key === "k") {
    moveByRow(event.key === "j" ? 1 : -1);
  }
});
