"""Create the Jinja environment for the pages that extend base.html."""

import gzip
import os
import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from luroth.reporting import formatting
from luroth.reporting.charts.specs import FIGURE_LIST_ADAPTER, INDEX_FILENAME, Chart

_TEMPLATE_DIRECTORY = Path(__file__).with_name("templates")
_STATIC_DIRECTORY = Path(__file__).with_name("static")


@dataclass(frozen=True)
class Chapter:
    """A top-level section of a page. base.html omits it if `body` is empty."""

    id: str
    heading: str
    body: str  # HTML

    @property
    def subheadings(self) -> list[tuple[str, str]]:
        """The id and HTML of each <h3>, for the table of contents."""
        return re.findall(r'id="([^"]+)">\s*<h3>(.*?)</h3>', self.body)


def create_jinja_environment(
    *, figures: Path, page: Path, templates: Iterable[Path] = ()
) -> Environment:
    """`figures` is the output directory of `write_figures`, and `page` the page's path."""

    def build_relative_url(file: Path) -> str:
        return quote(Path(os.path.relpath(file, page.parent)).as_posix())

    specs = FIGURE_LIST_ADAPTER.validate_json((figures / INDEX_FILENAME).read_bytes())
    png_paths = (figures / f"{spec.name}.png" for spec in specs if isinstance(spec, Chart))
    environment = Environment(
        loader=FileSystemLoader([_TEMPLATE_DIRECTORY, *templates]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":")}
    environment.globals.update(
        formatting=formatting,
        relative_url=build_relative_url,
        figure_directory=figures,
        figure_specs={spec.name: spec for spec in specs},
        probe_url=next(map(build_relative_url, png_paths), ""),  # for static/downloads.js
        encode_gzip=lambda path: b64encode(gzip.compress(path.read_bytes(), mtime=0)).decode(),
        encode_png=lambda name: b64encode((figures / f"{name}.png").read_bytes()).decode(),
        read_static=lambda name: (_STATIC_DIRECTORY / name).read_text(encoding="utf-8"),
    )
    return environment
