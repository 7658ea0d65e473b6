"""Assign each method the series style that it has in every figure of a run."""

from collections.abc import Iterable, Mapping

from luroth.experiments.metadata import MethodMetadata
from luroth.experiments.result_tables import GLS_METHOD_NAME
from luroth.reporting.charts.styles import SeriesStyle, assign_styles


def assign_method_styles(
    methods: Mapping[str, MethodMetadata], priority: Iterable[str] = ()
) -> dict[str, SeriesStyle]:
    """GLS has the default style; the methods in `priority` get the most distinct colours."""
    names = dict.fromkeys(name for name in (*priority, *methods) if name != GLS_METHOD_NAME)
    styles = assign_styles({name: methods[name].title for name in names})
    return {
        name: styles.get(name, SeriesStyle(label=method.title)) for name, method in methods.items()
    }
