"""The dimensions, colors and axis formatting that all static charts share."""

from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.ticker import MaxNLocator, NullLocator

from luroth.reporting.charts.specs import AxisSpec
from luroth.reporting.formatting import MINUS

WIDTH_INCHES, HEIGHT_INCHES, DPI = 4.4, 2.6, 170  # At this width, text is legible on a phone.
TEXT_COLOR, REFERENCE_COLOR = "#1c2127", "#59626c"


def configure_axis(axes: Axes, axis: XAxis | YAxis, spec: AxisSpec) -> None:
    """Apply the label, scale, ticks, shaded band and reference line of `spec` to `axis`."""
    is_horizontal = axis is axes.xaxis
    axis.set_label_text(spec.label)
    if spec.log:
        (axes.set_xscale if is_horizontal else axes.set_yscale)("log")
        axis.set_minor_locator(NullLocator())
    if spec.ticks:
        axis.set_ticks([value for value, _ in spec.ticks], [label for _, label in spec.ticks])
    else:
        factor, suffix = spec.scale_factor, "%" * (spec.unit == "percent")
        axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10]))
        axis.set_major_formatter(
            lambda value, _: f"{round(factor * value, 6) + 0:,g}{suffix}".replace("-", MINUS)
        )
    if spec.band:
        draw_span = axes.axvspan if is_horizontal else axes.axhspan
        draw_span(*spec.band, color=REFERENCE_COLOR, alpha=0.15, linewidth=0)
    if spec.reference_value is not None:
        draw_line = axes.axvline if is_horizontal else axes.axhline
        draw_line(spec.reference_value, color=REFERENCE_COLOR, linewidth=0.9)
