// A chart's cursor and tooltip, controlled by mouse, touch or the arrow keys.

/** Return a setter for the chart's points: an array of {x, y, text} per row, from the top. */
function addCursor(canvas) {
  const marker = d3.select(canvas).append("div").attr("class", "marker").node();
  const tooltip = d3.select(canvas).append("div").attr("class", "tooltip").attr("role", "status").node();
  let rows = [];
  let currentPoint;

  function showPoint(point) {
    currentPoint = point;
    tooltip.textContent = point?.text ?? "";
    if (!point) return;
    const maxLeft = canvas.clientWidth - tooltip.offsetWidth;
    const left = Math.max(0, Math.min(maxLeft, point.x - tooltip.offsetWidth / 2));
    Object.assign(marker.style, { left: `${point.x}px`, top: `${point.y}px` });
    Object.assign(tooltip.style, { left: `${left}px`, top: `${point.y - 12}px` });
  }

  function handlePointerMove(event) {
    const [x, y] = d3.pointer(event, canvas);
    showPoint(d3.least(rows.flat(), (point) => Math.hypot(point.x - x, point.y - y)));
  }

  function handleKeyDown(event) {
    if (event.key === "Escape") return showPoint();
    const direction = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] }[event.key];
    if (!direction) return;
    event.preventDefault();
    if (!currentPoint) return showPoint(rows[0]?.[0]);
    const rowIndex = rows.findIndex((row) => row.includes(currentPoint));
    const row = rows[rowIndex + direction[1]] ?? rows[rowIndex];
    const nearestPoint = d3.least(row, (point) => Math.abs(point.x - currentPoint.x));
    showPoint(direction[1] ? nearestPoint : (row[row.indexOf(currentPoint) + direction[0]] ?? currentPoint));
  }

  d3.select(canvas)
    .attr("tabindex", 0)
    .on("pointermove pointerdown", handlePointerMove)
    .on("pointerleave", (event) => event.pointerType === "mouse" && showPoint())
    .on("keydown", handleKeyDown)
    .on("focus", () => currentPoint || showPoint(rows[0]?.[0]))
    .on("blur", () => showPoint());

  return (points) => {
    rows = points.filter((row) => row.length).map((row) => d3.sort(row, (point) => point.x));
    showPoint();
  };
}
