"""The sources' claims, as claims.yaml lists them."""

import math
from functools import cache
from pathlib import Path
from typing import Any, Literal

import yaml
from pydantic import BaseModel, ConfigDict

ClaimKind = Literal["result", "general", "fact"]
ClaimRule = Literal["above", "below", "about", "about-or-above", "about-or-below"]


class Claim(BaseModel):
    """One entry of claims.yaml, whose header comment documents the fields."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    id: str
    source: str
    claim: str
    dataset: str
    protocol: str = "blog"
    statistic: str
    arguments: dict[str, Any] = {}
    measures: str
    kind: ClaimKind
    rule: ClaimRule | Literal["equals"]
    claimed: float = math.nan
    boundary: float | None = None
    unit: Literal["fraction", "difference", "rows"] = "fraction"
    central: bool
    from_plot: bool = False
    beyond_source: bool = False

    @property
    def threshold(self) -> float:
        """The number that the rule is applied to."""
        return self.claimed if self.boundary is None else self.boundary

    @property
    def borrows_protocol(self) -> bool:
        """True for the paper's claims: its protocol is unknown, so the blog's is used."""
        return self.source.startswith("paper")


@cache
def load_claims() -> list[Claim]:
    entries = yaml.safe_load(Path(__file__).with_name("claims.yaml").read_bytes())
    return [Claim(**entry) for entry in entries]
