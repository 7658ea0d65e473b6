// Draws a Heatmap spec. charts.js calls drawHeatmap.

const MIN_CELL_FONT_SIZE = 9;

const measureMaxWidth = (texts) => d3.max(texts, (text) => measureText(text));
const countMaxLines = (texts) => d3.max(texts, countLines);

/** Return the layout of a heatmap with a colour bar. Only some of its rows and columns have a tick. */
function computeDenseLayout(xNames, yNames, width) {
  const marginLeft = Math.min(measureMaxWidth(yNames) + 14, width * 0.42);
  const cellWidth = Math.min((width - marginLeft) / xNames.length, 200);
  const cellHeight = Math.max(7, Math.min(40, 340 / yNames.length));
  const [xStep, yStep] = [Math.ceil(60 / cellWidth), Math.ceil(34 / cellHeight)];
  return { xLabels: xNames, yLabels: yNames, xStep, yStep, marginLeft, marginTop: 62, marginBottom: 42, cellWidth, cellHeight };
}

/** Return a layout in which every label and every cell's text is whole and overlaps no other. */
function computeAnnotatedLayout({ columns, rows, texts }, width) {
  const computeLayout = (yNames) => {
    const labelWidth = Math.min(measureMaxWidth(yNames) + 1, width * 0.42);
    // If labels left of the cells would make these too narrow, each label is above its row.
    const hasLabelsAbove = labelWidth > 40 && (width - labelWidth - 10) / columns.length < 20;
    const marginLeft = hasLabelsAbove ? 0 : labelWidth + 10;
    const yLabels = yNames.map((name) => wrapText(name, hasLabelsAbove ? width : labelWidth));
    return { yLabels, hasLabelsAbove, marginLeft, cellWidth: Math.min((width - marginLeft) / columns.length, 90) };
  };
  let layout = computeLayout(rows);
  let xLabels = columns.map((name) => wrapText(name, layout.cellWidth - 2));
  const isFitting = columns.every((name, index) => measureMaxWidth(name.split(" ")) <= layout.cellWidth - 2 && countLines(xLabels[index]) < 3);
  // A square matrix numbers its rows, and labels its columns by those numbers.
  const isNumbered = !isFitting && JSON.stringify(columns) === JSON.stringify(rows);
  if (isNumbered) {
    layout = computeLayout(rows.map((name, index) => `${index + 1}. ${name}`));
    xLabels = columns.map((_, index) => `${index + 1}`);
  } else if (!isFitting) {
    xLabels = columns.map((name) => wrapText(name, Math.max(110, (1.2 * measureText(name)) / Math.max(1, Math.floor(layout.cellWidth / LINE_HEIGHT)))));
  }
  const hasRotatedLabels = !isFitting && (!isNumbered || measureMaxWidth(xLabels) > layout.cellWidth + 1);
  const textWidth = measureMaxWidth(texts.flat());
  const fittingFontSize = Math.min(12, (12 * (layout.cellWidth - 2)) / textWidth);
  const hasRotatedTexts = fittingFontSize < MIN_CELL_FONT_SIZE;
  const labelHeight = LINE_HEIGHT * countMaxLines(layout.yLabels);
  const minCellHeight = hasRotatedTexts ? textWidth + 4 : 22;
  const rowGap = layout.hasLabelsAbove ? labelHeight + 6 : 0;
  return {
    ...layout,
    xLabels,
    hasRotatedLabels,
    hasRotatedTexts,
    rowGap,
    xFontSize: isNumbered ? 10 : 12,
    fontSize: hasRotatedTexts ? 11 : fittingFontSize,
    cellHeight: rowGap + Math.max(minCellHeight, rowGap ? 0 : labelHeight + 4),
    marginTop: 24,
    marginBottom: 30 + (hasRotatedLabels ? measureMaxWidth(xLabels) : LINE_HEIGHT * countMaxLines(xLabels)),
  };
}

/** Define the hatch pattern of cells with no value. Any solid colour would look like a value. */
function addHatchPattern(svg, id) {
  const pattern = d3.select(svg).append("defs").append("pattern").attr("id", id).attr("width", 5).attr("height", 5);
  pattern.attr("patternUnits", "userSpaceOnUse").attr("patternTransform", "rotate(45)");
  pattern.append("rect").attr("width", 2).attr("height", 5).attr("fill", "var(--muted)");
}

function drawHeatmap(chart, width) {
  const cells = chart.rows.flatMap((rowName, row) =>
    chart.columns.map((columnName, column) => ({
      row,
      column,
      value: chart.values[row][column],
      text: chart.texts[row][column],
      label: `${chart.y} ${rowName}, ${chart.x} ${columnName}`,
    })),
  );
  // A wide heatmap is transposed on a narrow screen, so that its cells are large enough to tap.
  const dimensions = [{ key: "column", names: chart.columns, label: chart.x }, { key: "row", names: chart.rows, label: chart.y }];
  const [xDimension, yDimension] = width < NARROW_WIDTH && chart.columns.length > 2 * chart.rows.length && !chart.is_annotated ? dimensions.reverse() : dimensions;
  const layout = chart.is_annotated ? computeAnnotatedLayout(chart, width) : computeDenseLayout(xDimension.names, yDimension.names, width);
  const { marginLeft, marginTop, marginBottom, cellWidth, cellHeight, rowGap = 0 } = layout;
  const buildAxis = (labels, step = 1) => ({ ticks: d3.range(0, labels.length, step), tickFormat: (index) => labels[index], tickSize: 0, tickPadding: 5 });
  const scaleOptions = { type: chart.value.log ? "log" : "linear", domain: d3.extent(cells, (cell) => cell.value) };
  const colorScale = Plot.scale({ color: { ...scaleOptions, scheme: "viridis" } });
  // An annotated cell's value is its opacity, so that the minimum is the background in both themes.
  const opacityScale = Plot.scale({ opacity: { ...scaleOptions, range: chart.reverse_colormap ? [1, 0.04] : [0.04, 1] } });
  const getOpacity = ({ value }) => (!chart.is_annotated ? 1 : value === null ? 0.35 : opacityScale.apply(value));
  const patternId = `hatch-${chart.name}`;
  const getFill = ({ value }) => (value === null ? `url(#${CSS.escape(patternId)})` : chart.is_annotated ? "var(--heat)" : colorScale.apply(value));
  const channels = { x: xDimension.key, y: yDimension.key };
  const highlightedCells = cells.filter(({ row, column }) => `${[row, column]}` === `${chart.highlighted_cell}`);
  const textOptions = { text: "text", fontSize: layout.fontSize, rotate: ({ text }) => (layout.hasRotatedTexts && measureText(text, layout.fontSize) > cellWidth - 1 ? -90 : 0), dy: rowGap / 2 };
  const svg = Plot.plot({
    width: marginLeft + cellWidth * xDimension.names.length,
    height: marginTop + marginBottom + cellHeight * yDimension.names.length,
    marginTop,
    marginBottom,
    marginLeft,
    marginRight: 0,
    style: STYLE,
    padding: 0,
    round: false,
    x: { type: "band", domain: d3.range(xDimension.names.length) },
    y: { type: "band", domain: d3.range(yDimension.names.length) },
    color: { type: "identity" },
    opacity: { type: "identity" },
    marks: [
      Plot.axisX({ ...buildAxis(layout.xLabels, layout.xStep), label: xDimension.label, fontSize: layout.xFontSize, lineHeight: 1.2, tickRotate: layout.hasRotatedLabels ? -90 : 0 }),
      Plot.axisY({
        ...buildAxis(layout.yLabels, layout.yStep),
        ...(rowGap && { textAnchor: "start", lineAnchor: "bottom", tickPadding: 0, dy: rowGap - cellHeight / 2 - 4 }),
        label: null,
        lineHeight: 1.2,
      }),
      Plot.text([yDimension.label], { frameAnchor: "top-left", dx: -marginLeft, dy: -18 }),
      Plot.cell(cells, { ...channels, fill: getFill, fillOpacity: getOpacity, insetTop: rowGap, shapeRendering: "crispEdges" }),
      chart.is_annotated ? Plot.text(cells, { ...channels, ...textOptions, fill: (cell) => (getOpacity(cell) > 0.6 ? "var(--background)" : "var(--text)") }) : null,
      Plot.dot(highlightedCells, { ...channels, r: 9, stroke: "red", strokeWidth: 2 }),
    ],
  });
  addHatchPattern(svg, patternId);
  if (!chart.is_annotated) {
    const colorBar = Plot.legend({ color: colorScale, label: chart.value.label, tickFormat: makeTickFormatter(chart.value), ticks: 4, width: 220, marginLeft: 12, marginRight: 12, style: STYLE });
    svg.append(d3.select(colorBar).attr("x", width - 220).node());
  }
  const getBandCenter = (axisName, index) => svg.scale(axisName).apply(index) + svg.scale(axisName).bandwidth / 2;
  const toPoint = (cell) => ({ x: getBandCenter("x", cell[channels.x]), y: getBandCenter("y", cell[channels.y]) + rowGap / 2, text: `${cell.label}: ${cell.text}` });
  return { svg, points: d3.groups(cells, (cell) => cell[channels.y]).map(([, row]) => row.map(toPoint)) };
}
