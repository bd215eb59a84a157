// Draws each .chart from its data-chart: {period, times, series: [{label, colour, dashed, values}]}.
// With a `unit`, the times are so many of it from some start, and not dates.

const WHOLE_STEPS = Array.from({ length: 30 }, (_, n) => [1, 2, 5][n % 3] * 10 ** Math.floor(n / 3));
const plots = new WeakMap();

// Every time on the pages is in UTC. uPlot's own default is the browser's zone, written as in the US.
const utc = (seconds) => uPlot.tzDate(new Date(seconds * 1000), "Etc/UTC");
// A row is for ticks at least so many seconds apart: the usual label, then those for a new year,
// month, day, hour, minute and second, and 1 to add them to the usual one.
const DAY = "\n{MMM} {D}";
const TIME_TICKS = [
  [86400, "{MMM} {D}", null, null, null, null, null, null, 1],
  [0, "{HH}:{mm}", DAY, null, DAY, null, null, null, 1],
];

// A canvas cannot read a CSS variable, so let the element resolve it.
function colour(element, name) {
  element.style.outlineColor = `var(--${name})`;
  return getComputedStyle(element).outlineColor;
}

function createPlot(element, series, data) {
  const { unit } = JSON.parse(element.dataset.chart);
  const line = { stroke: () => colour(element, "line"), width: 1 };
  const axis = { stroke: () => colour(element, "quiet"), grid: line, ticks: line };
  const options = {
    width: element.clientWidth,
    height: 180,
    tzDate: utc,
    cursor: { drag: { x: false }, y: false },
    scales: {
      x: { time: !unit, range: () => JSON.parse(element.dataset.chart).period },
      y: { range: (_plot, _min, max) => [0, Math.max(1, max * 1.1)] },
    },
    axes: [unit ? axis : { ...axis, values: TIME_TICKS }, { ...axis, size: 52, incrs: WHOLE_STEPS }],
    series: [
      unit ? { label: unit } : { label: "UTC", value: "{YYYY}-{MM}-{DD} {HH}:{mm}" },
      ...series.map((one) => ({
        label: one.label,
        stroke: () => colour(element, one.colour),
        width: 2,
        dash: one.dashed ? [5, 4] : [],
        paths: uPlot.paths.stepped({ align: 1 }),
        points: { show: (plot) => plot.data[0].length < 4, size: 7 },
      })),
    ],
  };
  const plot = new uPlot(options, data, element);
  new ResizeObserver(() => plot.setSize({ width: element.clientWidth, height: 180 })).observe(element);
  return plot;
}

function drawCharts() {
  for (const element of document.querySelectorAll(".chart")) {
    const { times, series } = JSON.parse(element.dataset.chart);
    const data = [times, ...series.map((one) => one.values)];
    if (plots.has(element)) plots.get(element).setData(data);
    else plots.set(element, createPlot(element, series, data));
  }
}

drawCharts();
document.addEventListener("htmx:afterSettle", drawCharts);
document.addEventListener("themechange", drawCharts);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", drawCharts);
