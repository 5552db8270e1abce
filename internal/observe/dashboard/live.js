// Keeps a page up to date, searches as one types, and has the keys.
(() => {
  const refreshInterval = 2000;
  const typingPause = 200;
  /** @typedef {"Live" | "Paused" | "Stale"} State */
  /** @type {State} */
  let state = "Live";
  /** @type {number | undefined} */
  let timer;
  let request = new AbortController();

  /** @param {State} next */
  function setState(next) {
    const button = /** @type {HTMLElement} */ (document.getElementById("live"));
    button.textContent = button.dataset.state = state = next;
  }

  /**
   * Makes a node like another in place, so that focus, selection and scrolling stay.
   * @param {Node} old
   * @param {Node} fresh
   */
  function patch(old, fresh) {
    if (!(old instanceof Element && fresh instanceof Element)) {
      if (old.nodeValue !== fresh.nodeValue) old.nodeValue = fresh.nodeValue;
      return;
    }
    if (old.isEqualNode(fresh) || old.matches(".chart:hover, .chart:focus, input")) return;
    for (const name of old.getAttributeNames()) {
      if (!fresh.hasAttribute(name)) old.removeAttribute(name);
    }
    for (const { name, value } of fresh.attributes) {
      if (old.getAttribute(name) !== value) old.setAttributeNode(/** @type {Attr} */ (fresh.getAttributeNode(name)?.cloneNode()));
    }
    const [had, wanted] = [[...old.childNodes], [...fresh.childNodes]];
    wanted.forEach((child, i) => {
      if (i >= had.length) old.append(child);
      else if (had[i].nodeName === child.nodeName) patch(had[i], child);
      else had[i].replaceWith(child);
    });
    had.slice(wanted.length).forEach((child) => child.remove());
  }

  async function refresh() {
    request.abort();
    const { signal } = (request = new AbortController());
    try {
      const response = await fetch(location.href, { signal, headers: { Accept: "text/html" } });
      const fresh = new DOMParser().parseFromString(await response.text(), "text/html").querySelector("main");
      const answered = fresh !== null && response.status < 500;
      if (answered) {
        // Rows move, and the keyboard must stay with the link that it was on.
        const link = document.activeElement?.closest("main tbody a")?.getAttribute("href");
        patch(/** @type {HTMLElement} */ (document.querySelector("main")), fresh);
        if (link && document.activeElement?.getAttribute("href") !== link) rows().find((a) => a.getAttribute("href") === link)?.focus();
      }
      if (state !== "Paused") setState(answered ? "Live" : "Stale");
    } catch {
      if (signal.aborted) return;
      if (state !== "Paused") setState("Stale");
    }
    schedule(refreshInterval, () => state !== "Paused" && !document.hidden);
  }

  /**
   * @param {number} delay
   * @param {() => boolean} isDue
   */
  function schedule(delay, isDue) {
    clearTimeout(timer);
    timer = setTimeout(() => (isDue() ? refresh() : schedule(delay, isDue)), delay);
  }

  /** @returns {HTMLElement[]} */
  const rows = () => [.../** @type {NodeListOf<HTMLElement>} */ (document.querySelectorAll("main tbody th a"))];

  /** @param {number} step */
  function moveByRow(step) {
    const all = rows();
    all[Math.max(0, Math.min(all.findIndex((a) => a === document.activeElement) + step, all.length - 1))]?.focus();
  }

  document.addEventListener("input", ({ target }) => {
    if (!(target instanceof HTMLInputElement)) return;
    const address = new URL(location.href);
    address.searchParams.delete("page");
    address.searchParams.set(target.name, target.value);
    history.replaceState(null, "", address);
    schedule(typingPause, () => true);
  });

  document.addEventListener("click", ({ target }) => {
    if (target instanceof Element && target.id === "live") setState(state === "Paused" ? "Live" : "Paused");
  });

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

  schedule(refreshInterval, () => state !== "Paused");
})();
