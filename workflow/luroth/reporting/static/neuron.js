// The interactive neuron. It displays the orbits and firing times that Python precomputed.

function initializeNeuronWidget(figure) {
  const data = JSON.parse(figure.querySelector("script").textContent);
  const getElement = (id) => figure.querySelector(`#${id}`);
  const sliders = { input: getElement("slide-input"), b: getElement("slide-b"), q: getElement("slide-q") };
  const plotOptions = { height: 200, marginLeft: 32, marginTop: 10, marginRight: 8, marginBottom: 36, style: STYLE };
  const buildAxis = (label) => ({ label, labelAnchor: "center", labelArrow: "none", ticks: 4 });
  const getFiringTime = (candidate, level) => candidate.firing_times[d3.bisectRight(candidate.breakpoints, level) - 1];

  function drawOrbit(candidate, input, time) {
    const orbit = candidate.orbit.slice(0, Math.max(20, time + 4)).map((z, step) => [step, z / 1000]);
    const band = [Math.max(0, input - data.epsilon), Math.min(1, input + data.epsilon)];
    const firingPoints = orbit.filter(([step]) => step === time);
    return Plot.plot({
      ...plotOptions,
      width: getElement("orbit").clientWidth,
      x: { ...buildAxis("steps along the orbit"), insetLeft: 6 },
      y: { ...buildAxis(null), domain: [0, 1] },
      marks: [
        Plot.rect([band], { y1: "0", y2: "1", fill: "var(--input)", fillOpacity: 0.18 }),
        Plot.ruleY([input], { stroke: "var(--input)" }),
        Plot.line(orbit, { stroke: "var(--muted)", strokeOpacity: 0.3, strokeWidth: 1 }),
        Plot.line(time < 0 ? orbit : orbit.slice(0, time + 1), { stroke: "var(--neuron)", marker: "dot" }),
        Plot.dot(firingPoints, { r: 7, fill: "var(--input)", stroke: "var(--card)" }),
        Plot.text([input], { y: (y) => y, text: () => "input", frameAnchor: "right", dy: -7, fill: "var(--text)", stroke: "var(--card)" }),
      ],
    });
  }

  function drawStepFunction(candidate, input, time) {
    const steps = d3.range(256).map((level) => [level / 255, getFiringTime(candidate, level) < 0 ? NaN : getFiringTime(candidate, level)]);
    return Plot.plot({
      ...plotOptions,
      width: getElement("steps").clientWidth,
      x: { ...buildAxis("input"), domain: [0, 1], ticks: 2 },
      y: { ...buildAxis(null), domain: [0, Math.max(4, ...candidate.firing_times)], tickFormat: "d" },
      marks: [
        Plot.line(steps, { curve: "step", stroke: "var(--neuron)" }),
        Plot.dot(time < 0 ? [] : [[input, time]], { r: 7, fill: "var(--input)", stroke: "var(--card)" }),
      ],
    });
  }

  function drawImage(canvas, getColor) {
    Object.assign(canvas, { width: data.image[0].length, height: data.image.length });
    const context = canvas.getContext("2d");
    data.image.forEach((row, y) =>
      row.forEach((level, x) => {
        context.fillStyle = getColor(level);
        context.fillRect(x, y, 1, 1);
      }),
    );
  }

  function drawWidget() {
    const [level, row, column] = Object.values(sliders).map((slider) => slider.valueAsNumber);
    const candidate = data.candidates[row * data.q.length + column];
    const [input, time] = [level / 255, getFiringTime(candidate, level)];
    for (const [name, text] of Object.entries({ input: input.toFixed(3), b: data.b[row], q: data.q[column] })) {
      getElement(`value-${name}`).textContent = text;
      sliders[name].setAttribute("aria-valuetext", text);
    }
    const overflowNote = time >= candidate.orbit.length ? ", off the chart" : "";
    getElement("firing").textContent = time < 0 ? "It never fires for this input" : `It fires at step ${time}${overflowNote}`;
    getElement("score").textContent = candidate.score === "silent" ? "No accuracy: some inputs never fire" : `Accuracy with this neuron: ${candidate.score}`;
    getElement("orbit").replaceChildren(drawOrbit(candidate, input, time));
    getElement("steps").replaceChildren(drawStepFunction(candidate, input, time));
    if (!data.image.length) return;
    const maxFiringTime = Math.max(1, ...candidate.firing_times);
    drawImage(getElement("image"), (grey) => d3.interpolateGreys(grey / 255));
    drawImage(getElement("seen"), (grey) => (getFiringTime(candidate, grey) < 0 ? "transparent" : d3.interpolateOranges(getFiringTime(candidate, grey) / maxFiringTime)));
  }

  function selectCandidate(index) {
    sliders.b.value = Math.floor(index / data.q.length);
    sliders.q.value = index % data.q.length;
  }

  Object.assign(sliders.input, { max: 255, value: data.initial_level });
  sliders.b.max = data.b.length - 1;
  sliders.q.max = data.q.length - 1;
  selectCandidate(Object.values(data.presets)[0]);
  figure.addEventListener("input", drawWidget);
  d3.select(figure).selectAll("button").on("click", (event) => {
    selectCandidate(Number(event.target.value));
    drawWidget();
  });
  drawOnResize(figure, drawWidget);
}

document.querySelectorAll("#playground").forEach(initializeNeuronWidget);
