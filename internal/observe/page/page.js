// The choice of theme, and the readout of a chart under the pointer or the arrow keys.
(() => {
  const root = document.documentElement;
  root.style.colorScheme = localStorage.getItem("theme") ?? "";

  document.addEventListener("click", (event) => {
    if (event.target instanceof Element && event.target.id === "theme") {
      const isDark = root.style.colorScheme ? root.style.colorScheme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
      localStorage.setItem("theme", (root.style.colorScheme = isDark ? "light" : "dark"));
    }
  });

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

  for (const exit of ["pointerout", "focusout"]) {
    document.addEventListener(exit, (event) => {
      const chart = chartOf(event);
      if (chart) show(chart);
    });
  }
})();
