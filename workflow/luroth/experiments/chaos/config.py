"""The `chaos` section of the config."""

from typing import Annotated

from pydantic import Field

from luroth.config.base import ConfigSection
from luroth.config.schema import OpenUnitFraction, ProtocolName
from luroth.config.values import UniqueList


class ChaosConfig(ConfigSection):
    protocols: Annotated[UniqueList[ProtocolName], Field(min_length=1)]
    noises: Annotated[int, Field(ge=2, le=100)]  # the number of sets of random orbits
    best_share: Annotated[float, Field(gt=0, le=0.5)]
    changed_share: OpenUnitFraction
