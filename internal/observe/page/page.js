// The choice of theme, the room for the header, and the readout of a chart under the pointer or the arrow keys.
(() => {
  const root = document.documentElement;
  root.style.colorScheme = localStorage.getItem("theme") ?? "";

  document.addEventListener("click", (event) => {
    if (event.target instanceof Element && event.target.id === "theme") {
      const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      localStorage.setItem("theme", (root.style.colorScheme = isDark ? "light" : "dark"));
    }
  });

  // The header stays in view and may wrap, so a link to a section must know how much it covers.
  document.addEventListener("DOMContentLoaded", () => {
    const header = /** @type {HTMLElement} */ (document.querySelector("header"));
    const measure = () => root.style.setProperty("--header", `${header.offsetHeight}px`);
    measure();
    new ResizeObserver(measure).observe(header);
  });

  /** The time that each chart shows, which is null for its latest. @type {WeakMap<HTMLElement, string | null>} */
  const chosen = new WeakMap();

  /** @type {(event: Event) => HTMLElement | null} */
  const chartOf = (event) => (event.target instanceof Element ? event.target.closest(".chart") : null);

  /** @type {(chart: HTMLElement) => string[][]} */
  const rowsOf = (chart) => JSON.parse(chart.dataset.readout ?? "[]");

  /** The first grid line spans the times. @type {(chart: HTMLElement) => DOMRect} */
  const spanOf = (chart) => (chart.querySelector('path[style*="--rule"]') ?? chart).getBoundingClientRect();

  /**
   * Shows the values at one of a chart's times or, without one, those at rest.
   * @param {HTMLElement} chart
   * @param {number} [place]
   */
  function show(chart, place) {
    const rows = rowsOf(chart);
    const at = Math.max(0, Math.min(place ?? Infinity, rows.length - 1));
    const cursor = /** @type {HTMLElement} */ (chart.querySelector(".cursor"));
    const span = spanOf(chart);
    const origin = /** @type {HTMLElement} */ (cursor.parentElement).getBoundingClientRect().left;
    cursor.style.left = `${span.left - origin + (span.width * at) / (rows.length - 1)}px`;
    cursor.hidden = place === undefined;
    chart.dataset.at = String(at);
    if (place === undefined) chosen.delete(chart);
    else chosen.set(chart, at === rows.length - 1 ? null : rows[at][0]);
    chart.querySelectorAll(".when, .legend b").forEach((cell, i) => {
      cell.textContent = place === undefined ? cell.getAttribute("data-rest") : rows[at][i];
    });
  }

  document.addEventListener("pointermove", (event) => {
    const chart = chartOf(event);
    if (chart) {
      const span = spanOf(chart);
      show(chart, Math.round(((event.clientX - span.left) / span.width) * (rowsOf(chart).length - 1)));
    }
  });

  document.addEventListener("keydown", (event) => {
    const chart = chartOf(event);
    const step = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity }[event.key];
    if (chart && step) {
      event.preventDefault();
      show(chart, Number(chart.dataset.at ?? rowsOf(chart).length - 1) + step);
    }
  });

  // A chart that has new values goes on showing the time that was chosen.
  document.addEventListener("chartupdate", (event) => {
    const chart = chartOf(event);
    if (!chart || !chosen.has(chart)) return;
    const time = chosen.get(chart);
    show(chart, time === null ? Infinity : rowsOf(chart).findIndex(([label]) => label === time));
  });

  for (const exit of ["pointerout", "focusout"]) {
    document.addEventListener(exit, (event) => {
      const chart = chartOf(event);
      if (chart) show(chart);
    });
  }
})();
