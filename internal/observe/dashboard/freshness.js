// Has the header say how old the page's figures are. The age goes on rising whether or not any answer comes.
const maxLiveAge = 10000;
// An update that has been awaited for this long is the reason why the figures are stale.
const slowAnswer = 5000;

/** When the figures were true, by this browser's clock. @type {number | undefined} */
let asOf;
/** When the update under way was asked for. @type {number | undefined} */
let askedAt;
let trouble = "";
let paused = false;

/** @type {(page: Document, id: string) => HTMLElement} */
const elementOf = (page, id) => /** @type {HTMLElement} */ (page.getElementById(id));

/** Writes only a change, so that a screen reader does not repeat itself. @type {(id: string, text: string) => void} */
function setText(id, text) {
  const element = elementOf(document, id);
  if (element.textContent !== text) element.textContent = text;
}

/** @param {number} milliseconds */
function inWords(milliseconds) {
  const seconds = Math.max(0, Math.floor(milliseconds / 1000));
  const minutes = Math.floor(seconds / 60);
  if (seconds < 60) return `${seconds}s`;
  return minutes < 60 ? `${minutes}m${seconds % 60}s` : `${Math.floor(minutes / 60)}h${minutes % 60}m`;
}

function show() {
  const now = Date.now();
  const isOld = asOf === undefined || now - asOf > maxLiveAge;
  const isSlow = isOld && askedAt !== undefined && now - askedAt > slowAnswer;
  const working = isOld || trouble ? "Stale" : "Live";
  const state = paused ? "Paused" : working;
  elementOf(document, "live").dataset.state = state;
  setText("live", state);
  setText("age", asOf === undefined ? "no figures" : `figures ${inWords(now - asOf)} old`);
  setText("trouble", trouble || (isSlow ? "the scheduler does not answer" : ""));
}

/**
 * Takes over what a page that has just come says of its figures, and returns whether it has any.
 * @param {Document} page
 */
export function read(page) {
  const age = elementOf(page, "age").dataset.age;
  if (age !== undefined) asOf = Date.now() - Number(age);
  settle(elementOf(page, "trouble").textContent ?? "");
  return age !== undefined;
}

export function ask() {
  askedAt = Date.now();
}

/**
 * Ends an update.
 * @param {string} why What has gone wrong, or "".
 */
export function settle(why) {
  askedAt = undefined;
  trouble = why;
  show();
}

export const isPaused = () => paused;

export function togglePause() {
  paused = !paused;
  show();
}

setInterval(show, 500);
