// Keeps a page up to date, and searches as one types.
import * as freshness from "./freshness.js";
import { keepFocus } from "./keys.js";
import { patch } from "./patch.js";
import { localize } from "./times.js";

const refreshInterval = 2000;
const typingPause = 200;
// This is longer than allot waits for its scheduler, so that allot's own account of the trouble can arrive.
const requestTimeout = 35000;

/** @type {number | undefined} */
let timer;
let request = new AbortController();

/**
 * Returns what has gone wrong, for an answer that is none of allot's pages.
 * @param {Response} response
 * @param {string} body
 */
function refusalOf(response, body) {
  let message = body;
  try {
    message = JSON.parse(body).message ?? body;
  } catch {
    // A proxy's error is plain text.
  }
  const isReadable = message && !response.headers.get("Content-Type")?.includes("html");
  return `allot gives no figures: ${isReadable ? message.slice(0, 200) : `status ${response.status}`}`;
}

/** @param {AbortSignal} signal */
async function update(signal) {
  const response = await fetch(location.href, { signal, headers: { Accept: "text/html" } });
  const body = await response.text();
  const isPage = response.headers.get("Content-Type")?.startsWith("text/html");
  const fresh = new DOMParser().parseFromString(isPage ? body : "", "text/html");
  if (!fresh.getElementById("age")) {
    freshness.settle(refusalOf(response, body));
    return;
  }
  // Old figures with their age are of more use than none.
  const hasFigures = freshness.read(fresh);
  if (hasFigures) {
    localize(fresh);
    document.title = fresh.title;
    keepFocus(() => patch(mainOf(document), mainOf(fresh)));
  }
}

/** @type {(page: Document) => HTMLElement} */
const mainOf = (page) => /** @type {HTMLElement} */ (page.querySelector("main"));

async function refresh() {
  request.abort();
  const { signal } = (request = new AbortController());
  freshness.ask();
  try {
    await update(AbortSignal.any([signal, AbortSignal.timeout(requestTimeout)]));
  } catch {
    if (signal.aborted) return;
    freshness.settle("this browser cannot reach allot");
  }
  refreshIn(refreshInterval);
}

/** @param {number} delay */
function refreshIn(delay) {
  clearTimeout(timer);
  timer = setTimeout(() => {
    if (!freshness.isPaused() && !document.hidden) refresh();
  }, delay);
}

document.addEventListener("input", ({ target }) => {
  if (!(target instanceof HTMLInputElement) || !target.form) return;
  const query = new URLSearchParams();
  new FormData(target.form).forEach((value, name) => query.set(name, String(value)));
  history.replaceState(null, "", `?${query}`);
  clearTimeout(timer);
  request.abort();
  timer = setTimeout(refresh, typingPause);
});

document.addEventListener("click", ({ target }) => {
  if (!(target instanceof Element) || target.id !== "live") return;
  freshness.togglePause();
  refreshIn(0);
});

document.addEventListener("visibilitychange", () => refreshIn(0));

localize(document);
freshness.read(document);
refreshIn(refreshInterval);
