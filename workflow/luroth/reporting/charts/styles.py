"""A colour and a marker for each method, the same in every figure of a run."""

from collections.abc import Mapping
from itertools import cycle

from luroth.utils.frozen_model import FrozenModel

# Based on the Okabe-Ito and Tol palettes. Each is visible on light and dark backgrounds.
RED, BLUE, GREY = "#d55e00", "#2a85c7", "#858d96"
_COLORS = (
    *(BLUE, "#009e73", "#b866c9", "#c9a400", "#45b5d6", "#e0709c"),
    *("#7f78e0", "#7f9c2e", "#a9744f", "#3d9a9a", "#6d8fb3"),
)
# The two cycles differ in length, so a colour-marker pair repeats only after 55 names.
_MARKERS = ("square", "triangle", "diamond", "cross", "star")


class SeriesStyle(FrozenModel):
    label: str
    color: str = RED
    marker: str = "circle"
    is_emphasized: bool = False  # a bold label, and a larger marker or a thicker line


def assign_styles(labels: Mapping[str, str]) -> dict[str, SeriesStyle]:
    """Assign a style to each label. The default, a red circle, is reserved for GLS."""
    pairs = zip(labels.items(), cycle(_COLORS), cycle(_MARKERS))
    return {
        name: SeriesStyle(label=label, color=color, marker=marker)
        for (name, label), color, marker in pairs
    }
