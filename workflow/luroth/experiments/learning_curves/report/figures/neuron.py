"""The interactive neuron widget, and static charts of one neuron's orbit and firing times."""

from collections.abc import Iterator

import numpy as np

from luroth.experiments.learning_curves.report.comparisons import collect_dataset_comparisons
from luroth.experiments.learning_curves.report.figures.search import (
    MAX_Q_VALUES,
    format_score,
    load_score_surface,
)
from luroth.experiments.metadata import DatasetMetadata
from luroth.experiments.result_tables import ResultTables
from luroth.neuron.grid import expand_pairs
from luroth.neuron.maps import load_map
from luroth.neuron.steps import NeuronBatch, compute_orbit
from luroth.reporting.charts.specs import (
    AxisSpec,
    LineChart,
    NeuronWidget,
    NeuronWidgetCandidate,
    SeriesSpec,
)
from luroth.reporting.charts.styles import SeriesStyle
from luroth.reporting.formatting import format_count
from luroth.utils.arrays import Floats, Ints

# The input moves through the 256 grey levels, scaled as the classifier scales them.
INPUT_LEVELS = np.minimum(np.arange(256) / 255, np.nextafter(1, 0))
MIN_ORBIT_STEPS, MAX_ORBIT_STEPS = 20, 150
_EXAMPLE_FIRING_TIME = 12  # the firing time of the opening example


def build_figures(result_tables: ResultTables) -> Iterator[NeuronWidget | LineChart]:
    if names := list(collect_dataset_comparisons(result_tables)):
        name = next((name for name in names if result_tables.datasets[name].example), names[0])
        widget = _build_neuron_widget(result_tables, name)
        yield widget
        yield from _build_static_charts(widget)


def _build_neuron_widget(result_tables: ResultTables, name: str) -> NeuronWidget:
    """Return the widget for dataset `name`: orbits, firing times and scores over a subgrid."""
    dataset, surface = result_tables.datasets[name], load_score_surface(result_tables, name)
    epsilon, map = surface.best_params.epsilon, load_map(dataset.search.map)
    # A small epsilon gives long orbits with many intervals, so fewer candidates fit on the page.
    grid = surface.subsample_axes(int(np.clip(1000 * epsilon, 10, MAX_Q_VALUES)))
    b_values, q_values = expand_pairs(grid.b, grid.q)
    scores = grid.scores.ravel()
    neurons = NeuronBatch.from_params(b_values, q_values, epsilon, dataset.search.max_steps, map)
    times = np.array(
        [neurons.compute_firing_times(index, INPUT_LEVELS) for index in range(len(neurons))]
    )
    candidates = []
    for b, q, firing_times, score in zip(
        b_values.tolist(), q_values.tolist(), times, scores, strict=True
    ):
        starts = np.flatnonzero(np.diff(firing_times, prepend=firing_times[0] - 1))
        step_count = int(np.clip(firing_times.max() + 4, MIN_ORBIT_STEPS, MAX_ORBIT_STEPS))
        candidates.append(
            NeuronWidgetCandidate(
                orbit=[round(1000 * z) for z in compute_orbit(b, q, step_count, map)],
                breakpoints=starts.tolist(),
                firing_times=firing_times[starts].tolist(),
                score=format_score(score),
            )
        )
    typical_index = _select_typical_candidate(scores, times)
    return NeuronWidget(
        name="playground",
        title="A neuron to play with",
        caption=f"The accuracy is that of a classifier made of this neuron, on {dataset.title} "
        f"with {format_count(surface.samples_per_class, 'training example')} per class, averaged "
        "over several random choices of them.",
        dataset=name,
        b=grid.b,
        q=grid.q,
        epsilon=epsilon,
        candidates=candidates,
        presets={
            "A typical neuron": typical_index,
            "The best": int(np.nanargmax(scores)),
            "The worst": int(np.nanargmin(scores)),
        },
        initial_level=_select_example_input(times[typical_index]),
        image=_extract_greyscale_image(dataset),
    )


def _select_typical_candidate(scores: Floats, times: Ints) -> int:
    """Return the index of a candidate with a near-median score and a short, legible orbit."""
    nearest_indices = np.abs(scores - np.nanmedian(scores)).argsort(kind="stable")
    nearest_indices = nearest_indices[: 1 + np.isfinite(scores).sum() // 20]
    return int(
        nearest_indices[np.abs(times[nearest_indices].max(axis=1) - MIN_ORBIT_STEPS + 4).argmin()]
    )


def _select_example_input(times: Ints) -> int:
    """Return a mid-range grey level whose firing time is nearest to _EXAMPLE_FIRING_TIME."""
    distances = np.where(
        np.abs(INPUT_LEVELS - 0.5) < 0.3, np.abs(times - _EXAMPLE_FIRING_TIME), np.inf
    )
    levels = np.flatnonzero(distances == distances.min())
    return int(levels[len(levels) // 2])


def _extract_greyscale_image(dataset: DatasetMetadata) -> list[list[int]]:
    """Return the dataset's example image; for a colour image, its first channel."""
    if not dataset.example or len(dataset.image_shape) not in (2, 3):
        return []
    image = np.reshape(dataset.example, dataset.image_shape)
    grey = image if image.ndim == 2 else image.take(0, axis=int(np.argmin(image.shape)))
    return list(grey.tolist())


def _build_static_charts(widget: NeuronWidget) -> Iterator[LineChart]:
    """Yield charts of the orbit and the step function of the widget's first preset."""
    candidate_index = next(iter(widget.presets.values()))
    row, column = divmod(candidate_index, len(widget.q))
    candidate, epsilon, x = (
        widget.candidates[candidate_index],
        widget.epsilon,
        INPUT_LEVELS[widget.initial_level],
    )
    firing_time = candidate.firing_times[
        np.searchsorted(candidate.breakpoints, widget.initial_level, side="right") - 1
    ]
    style = SeriesStyle(label=f"b = {widget.b[row]:g}, q = {widget.q[column]:g}")
    yield LineChart(
        name="neuron-orbit",
        title=f"The orbit of the neuron with {style.label}",
        caption=f"The band holds all that is within {epsilon:g} of an input of {x:.2f}. The orbit "
        f"first enters it at step {firing_time} (the line), so that input fires at {firing_time}.",
        x=AxisSpec(label="step", reference_value=firing_time),
        y=AxisSpec(label="the orbit", band=(x - epsilon, x + epsilon)),
        series=[
            SeriesSpec(
                style=style,
                x=list(range(len(candidate.orbit))),
                y=[z / 1000 for z in candidate.orbit],
                texts=[f"step {step}: {z / 1000}" for step, z in enumerate(candidate.orbit)],
            )
        ],
    )
    edges, times = (
        [*INPUT_LEVELS[candidate.breakpoints].tolist(), 1],
        [*candidate.firing_times, candidate.firing_times[-1]],
    )
    texts = [f"from {edge:.2f}: {time}" for edge, time in zip(edges, times, strict=True)]
    yield LineChart(
        name="neuron",
        title="The same neuron's firing time, for every input",
        caption=f"The orbit is the same for every input, so a neuron is a fixed step function. "
        f"This one scores {candidate.score}. {widget.caption}",
        x=AxisSpec(label="input"),
        y=AxisSpec(label="firing time"),
        series=[SeriesSpec(style=style, x=edges, y=list(times), texts=texts, plot_type="steps")],
    )
