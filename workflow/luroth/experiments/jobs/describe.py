"""Write study.json for an experiment's separate report."""

from pathlib import Path

from luroth.experiments.metadata import StudyMetadata
from luroth.utils.files import write_json


def run(output: Path, metadata: StudyMetadata) -> None:
    write_json(output, metadata.model_dump())
