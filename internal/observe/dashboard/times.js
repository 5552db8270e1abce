// Puts the times of a page, which the server writes in UTC, into the reader's zone.
const day = 24 * 60 * 60 * 1000;
const clock = new Intl.DateTimeFormat("en-GB", { timeStyle: "medium" });
const calendar = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium" });
const whole = new Intl.DateTimeFormat("en-GB", { dateStyle: "medium", timeStyle: "long" });

/** Leaves out the date if it is today's. @param {Date} time */
function inWords(time) {
  const date = calendar.format(time);
  return date === calendar.format(new Date()) ? clock.format(time) : `${date}, ${clock.format(time)}`;
}

/**
 * Converts the labels of the charts in an element. They are times of day that lead up to the element's data-until.
 * @param {HTMLElement} charts
 */
function localizeCharts(charts) {
  const until = charts.dataset.until ?? "";
  /** @param {string} label */
  const convert = (label) => {
    if (!/^\d\d:\d\d:\d\d$/.test(label)) return label;
    const time = Date.parse(`${until.split("T")[0]}T${label}Z`);
    return clock.format(time > Date.parse(until) ? time - day : time);
  };
  for (const label of charts.querySelectorAll("svg text")) label.textContent = convert(label.textContent ?? "");
  for (const chart of charts.querySelectorAll("figure")) {
    /** @type {string[][]} */
    const rows = JSON.parse(chart.dataset.readout ?? "[]");
    chart.dataset.readout = JSON.stringify(rows.map(([label, ...values]) => [convert(label), ...values]));
  }
}

/** Must be called only once for a page. @param {Document} page */
export function localize(page) {
  for (const element of page.querySelectorAll("time")) {
    const time = new Date(element.dateTime);
    element.textContent = inWords(time);
    element.title = whole.format(time);
  }
  /** @type {NodeListOf<HTMLElement>} */ (page.querySelectorAll("[data-until]")).forEach(localizeCharts);
  const zone = /** @type {HTMLElement} */ (page.getElementById("zone"));
  zone.textContent = clock.resolvedOptions().timeZone;
}
