// Draws the specs of charts/specs.py with Observable Plot. Each draw function returns the SVG, and
// the points that the cursor can select.

const STYLE = { fontSize: "12px", fontFamily: "inherit", maxWidth: "none" };
const NARROW_WIDTH = 560;
const MAX_MARKER_COUNT = 30;
const CLIQUE_SPACING = 6;

const getFontWeight = ({ style }) => (style.is_emphasized ? 700 : 400);

function makeTickFormatter({ unit }) {
  const format = d3.format(",.6~r");
  return (value) => format(unit === "number" ? value : 100 * value) + (unit === "percent" ? "%" : "");
}

function buildScale(axis, ticks) {
  const tickLabels = new Map(axis.ticks);
  return {
    type: axis.log ? "log" : "linear",
    label: axis.label,
    labelArrow: "none",
    grid: true,
    inset: 8,
    ticks: tickLabels.size ? [...tickLabels.keys()] : ticks,
    tickFormat: tickLabels.size ? (value) => tickLabels.get(value) : makeTickFormatter(axis),
  };
}

/** Return an axis's shaded band and reference line. `axisName` is "x" or "y". */
function buildReferenceMarks({ band, reference_value: referenceValue }, axisName) {
  const rule = axisName === "x" ? Plot.ruleX : Plot.ruleY;
  return [
    band && Plot.rect([band], { [`${axisName}1`]: "0", [`${axisName}2`]: "1", fill: "currentColor", fillOpacity: 0.08 }),
    referenceValue !== null && rule([referenceValue], { stroke: "var(--muted)" }),
  ].filter(Boolean);
}

function buildSeriesMarks(series) {
  const { x, y, low, high, style, plot_type: plotType } = series;
  const points = d3.range(x.length);
  if (!series.is_selected) return Plot.line(points, { x, y, stroke: "var(--muted)", strokeOpacity: 0.25, strokeWidth: 1, clip: true });
  const { color, marker } = style;
  const isScatter = plotType === "scatter";
  const curve = plotType === "steps" ? "step-after" : "linear";
  const bandOptions = { x, y1: low, y2: high, opacity: 0.15 };
  return [
    low.length > 1 && Plot.areaY(points, { ...bandOptions, fill: color }),
    low.length === 1 && Plot.ruleX(points, { ...bandOptions, stroke: color, strokeWidth: 10 }),
    !isScatter && Plot.line(points, { x, y, curve, stroke: color, strokeWidth: style.is_emphasized ? 3.5 : 2, strokeDasharray: plotType === "dashed" ? "4 3" : null }),
    (isScatter || x.length <= MAX_MARKER_COUNT) &&
      Plot.dot(points, { x, y, fill: color, symbol: marker, r: isScatter ? 2 : style.is_emphasized ? 6 : 3, fillOpacity: isScatter ? 0.55 : 1 }),
  ].filter(Boolean);
}

/** Add an evenly spaced label for each series in the right margin, with a line to its last point. */
function addDirectLabels(svg, chart, points, labels, labelWidth) {
  const [bottom, top] = svg.scale("y").range;
  const left = svg.getAttribute("width") - labelWidth;
  const group = d3.select(svg).append("g").attr("text-anchor", "start").attr("font-size", 11);
  for (const [index, series] of chart.series.entries()) {
    const { color } = series.style;
    const { x, y } = points[index].at(-1);
    const labelY = top + ((bottom - top) * (index + 0.5)) / chart.series.length;
    group.append("path").attr("d", `M${x},${y}L${left - 3},${labelY}`).attr("fill", "none").attr("stroke", color).attr("stroke-opacity", 0.45);
    const text = group.append("text").attr("font-weight", getFontWeight(series));
    const lines = labels[index].split("\n");
    text.selectAll().data(lines).join("tspan").attr("x", left).attr("y", (_, line) => labelY + 4 + 12 * (line - (lines.length - 1) / 2)).text(String);
  }
}

/** The selected series determine the y domain, and the unselected ones are clipped to it. */
function drawLineChart(chart, width) {
  const selectedSeries = chart.series.filter((series) => series.is_selected);
  const yValues = (selectedSeries.length ? selectedSeries : chart.series).flatMap(({ y, low, high }) => [...y, ...low, ...high]);
  const labelWidth = Math.min(240, 0.4 * width);
  const labels = chart.has_direct_labels ? chart.series.map((series) => wrapText(series.style.label, labelWidth, 11, getFontWeight(series))) : [];
  const [xLabel, yLabel] = [wrapText(chart.x.label, width - 44), wrapText(chart.y.label, width - 4)];
  const [marginTop, marginBottom] = [16 + 12 * countLines(yLabel), 30 + 12 * countLines(xLabel)];
  const svg = Plot.plot({
    width,
    height: marginTop + marginBottom + Math.max(width < NARROW_WIDTH ? 210 : 260, 16 + labels.length * (5 + 12 * (d3.max(labels, countLines) ?? 0))),
    marginRight: chart.has_direct_labels ? labelWidth + 14 : undefined,
    marginTop,
    marginBottom,
    marginLeft: 44,
    style: STYLE,
    x: { ...buildScale(chart.x, 5), label: xLabel, labelAnchor: chart.has_direct_labels ? "left" : "center" },
    y: { ...buildScale(chart.y, 6), label: yLabel, grid: !chart.has_direct_labels, domain: d3.extent([...yValues, chart.y.reference_value]) },
    marks: [
      buildReferenceMarks(chart.x, "x"),
      buildReferenceMarks(chart.y, "y"),
      d3.sort(chart.series.toReversed(), (series) => series.is_selected).map(buildSeriesMarks),
    ],
  });
  const [x, y] = [svg.scale("x"), svg.scale("y")];
  const points = selectedSeries.map((series) => series.texts.map((text, index) => ({ x: x.apply(series.x[index]), y: y.apply(series.y[index]), text })));
  if (chart.has_direct_labels) addDirectLabels(svg, chart, points, labels, labelWidth);
  return { svg, points };
}

/** A row's label is left of its dot, or above it on a narrow screen. */
function drawDotPlot(chart, totalWidth) {
  const cliqueWidth = chart.cliques.length && CLIQUE_SPACING * (d3.max(chart.cliques, ([, , column]) => column) + 2);
  const width = totalWidth - cliqueWidth;
  const isNarrow = width < NARROW_WIDTH;
  const maxLabelWidth = d3.max(chart.rows, (dot) => Math.max(measureText(dot.style.label, 13, getFontWeight(dot)), measureText(dot.detail)));
  const measureValueWidth = (dot) => measureText(dot.text.replace(/\d/g, "0"));
  const [left, right] = isNarrow ? [8, 8] : [Math.min(width * 0.38, 16 + maxLabelWidth), 24 + d3.max(chart.rows, measureValueWidth)];
  const headings = [];
  const gridMasks = []; // y ranges in which grid lines are hidden behind text
  const rows = [];
  let offsetY = 0;
  for (const dot of chart.rows) {
    if (dot.group && dot.group !== rows.at(-1)?.group) {
      const text = wrapText(dot.group, width, 13, 700);
      const height = 17 + LINE_HEIGHT * countLines(text);
      headings.push({ text, y: offsetY + 14 });
      gridMasks.push([offsetY, (offsetY += height)]);
    }
    // On a narrow screen the value is right of the detail, or else of the label.
    const [fullWidth, remainingWidth] = isNarrow ? [width, Math.max(width - measureValueWidth(dot) - 10, 80)] : [left - 10, left - 10];
    const labelLines = wrapText(dot.style.label, dot.detail ? fullWidth : remainingWidth, 13, getFontWeight(dot));
    const detailLines = wrapText(dot.detail, remainingWidth);
    const labelHeight = 3 + LINE_HEIGHT * (countLines(labelLines) + countLines(detailLines));
    const markHeight = dot.jitter_points.length ? 52 : 18;
    const height = isNarrow ? labelHeight + markHeight + 12 : Math.max(labelHeight, markHeight) + 6;
    const y = isNarrow ? offsetY + labelHeight + markHeight / 2 - 1 : offsetY + height / 2;
    const jitterPoints = dot.jitter_points.map((point, index) => ({ ...point, y: y + 38 * (((index * 0.618) % 1) - 0.5) }));
    const labelY = (isNarrow ? offsetY : y - labelHeight / 2) + 4;
    rows.push({ ...dot, y, jitterPoints, labelLines, detailLines, labelY, detailY: labelY + LINE_HEIGHT * countLines(labelLines) });
    if (isNarrow && dot.jitter_points.length) gridMasks.push([offsetY, offsetY + labelHeight]);
    offsetY += height;
  }
  const getEstimateColor = (row) => (row.jitterPoints.length ? "var(--text)" : row.style.color);
  const textOptions = { frameAnchor: "left", lineAnchor: "top", lineHeight: 1.15, dx: -left, stroke: "var(--background)", strokeWidth: 4 };
  const labelOptions = { ...textOptions, y: "labelY", text: "labelLines", fill: "var(--text)", fontSize: 13 };
  const xLabel = wrapText(chart.x.label, width - Math.abs(left - right));
  const marginBottom = 32 + 12 * countLines(xLabel);
  const svg = Plot.plot({
    width: totalWidth,
    height: offsetY + marginBottom,
    marginTop: 0,
    marginBottom,
    marginLeft: left,
    marginRight: right + cliqueWidth,
    style: STYLE,
    x: { ...buildScale(chart.x, 5), label: xLabel, labelAnchor: "center" },
    y: { domain: [offsetY, 0], axis: null },
    color: { type: "identity" },
    marks: [
      buildReferenceMarks(chart.x, "x"),
      Plot.rect(gridMasks, { y1: "0", y2: "1", fill: "var(--background)" }),
      Plot.ruleY(rows, { y: "y", stroke: "var(--border)" }),
      rows.map((row) => Plot.dot(row.jitterPoints, { x: "value", y: "y", r: row.jitterPoints.length > 60 ? 2 : 3.5, fill: row.style.color, fillOpacity: 0.6 })),
      Plot.ruleY(rows, { y: "y", x1: "low", x2: "high", stroke: getEstimateColor, strokeWidth: 2.5 }),
      Plot.dot(rows, { x: "value", y: "y", r: 5, fill: getEstimateColor, symbol: (row) => row.style.marker }),
      Plot.text(headings, { ...labelOptions, y: "y", text: "text", fontWeight: 700 }),
      Plot.text(rows, { ...labelOptions, filter: (row) => !row.style.is_emphasized }),
      Plot.text(rows, { ...labelOptions, fontWeight: 700, filter: (row) => row.style.is_emphasized }),
      Plot.text(rows, { ...textOptions, y: "detailY", text: "detailLines", fill: "var(--muted)" }),
      Plot.text(rows, {
        frameAnchor: "right",
        dx: right,
        y: isNarrow ? (row) => 5 + (row.detail ? row.detailY : row.labelY) : "y",
        text: "text",
        fill: "var(--text)",
        stroke: "var(--background)",
        fontVariant: "tabular-nums",
      }),
    ],
  });
  for (const [first, last, column] of chart.cliques) {
    const path = `M${width + CLIQUE_SPACING * (column + 1.5)},${rows[first].labelY}V${rows[last].y + 5}`;
    d3.select(svg).append("path").attr("class", "clique").attr("d", path).attr("stroke", "var(--text)").attr("stroke-width", 3);
  }
  const x = svg.scale("x");
  const points = rows.map((row) => [
    { x: x.apply(row.value), y: row.y, text: `${[row.group, row.style.label, row.detail].filter(Boolean).join(", ")}: ${row.text}` },
    ...row.jitterPoints.map((point) => ({ x: x.apply(point.value), y: point.y, text: `${point.label}: ${point.text}` })),
  ]);
  return { svg, points };
}

/** Add a legend whose buttons toggle their series. */
function addLegend(canvas, chart, redraw) {
  const legend = d3.create("div").attr("class", "legend").attr("role", "group").attr("aria-label", "Curves to show");
  for (const series of chart.series) {
    const { color, marker, label } = series.style;
    const button = legend.append("button").attr("aria-pressed", series.is_selected).style("--series-color", color);
    const shape = d3.symbol(d3[`symbol${marker[0].toUpperCase()}${marker.slice(1)}`], 60);
    button.append("svg").attr("viewBox", "-6 -6 12 12").append("path").attr("d", shape).attr("fill", color);
    button.append("span").text(label);
    button.on("click", () => {
      button.attr("aria-pressed", (series.is_selected = !series.is_selected));
      redraw();
    });
  }
  canvas.before(legend.node());
}

/** Call `draw` now if `element` is visible, and whenever its width changes or its <details> opens. */
function drawOnResize(element, draw) {
  let drawnWidth = 0;
  const redrawIfResized = () => {
    if (element.checkVisibility() && element.clientWidth !== drawnWidth) draw((drawnWidth = element.clientWidth));
  };
  redrawIfResized();
  new ResizeObserver(() => requestAnimationFrame(redrawIfResized)).observe(element);
  element.closest("details")?.addEventListener("toggle", redrawIfResized);
}

for (const figure of document.querySelectorAll("figure.chart")) {
  const chart = JSON.parse(figure.querySelector("script").textContent);
  const canvas = d3.select(figure).insert("div", "img").attr("class", "canvas").attr("role", "application");
  canvas.attr("aria-label", `${chart.title}. The arrow keys read its values.`);
  const svgContainer = canvas.append("div").attr("aria-hidden", true).node();
  const setPoints = addCursor(canvas.node());
  const draw = () => {
    const { svg, points } = { lines: drawLineChart, dots: drawDotPlot, heat: drawHeatmap }[chart.kind](chart, svgContainer.clientWidth);
    svgContainer.replaceChildren(svg);
    setPoints(points);
  };
  if (chart.series?.length > 1 && !chart.has_direct_labels) addLegend(canvas.node(), chart, draw);
  drawOnResize(svgContainer, draw);
}
