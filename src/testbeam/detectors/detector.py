"""A detector, as its TOML file gives it: resolutions and named working points, each with its source."""

from itertools import pairwise
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from testbeam.events.schema import Floats
from testbeam.formats.toml_file import File, Name, Section, Text

Share = Annotated[float, Field(ge=0, le=1)]
Polynomial = tuple[float, float, float]


class Sourced(Section):
    source: Text


class Map(Sourced):
    """One row of `values` for each |eta| bin, and one column for each pT bin. Outside, the value is 0."""

    eta: tuple[float, ...]
    """All edges."""
    pt: tuple[float, ...]
    """Lower edges; the last bin is open."""
    values: tuple[tuple[Share, ...], ...]
    includes_isolation: Annotated[float, Field(gt=0, le=1)] = 1.0
    """The model's own isolation efficiency, which is divided out where the published one includes it."""

    @model_validator(mode="after")
    def _has_its_shape(self) -> Self:
        if not all(low < high for edges in (self.eta, self.pt) for low, high in pairwise(edges)):
            raise ValueError("needs rising edges")
        if len(self.values) != len(self.eta) - 1 or {len(row) for row in self.values} != {len(self.pt)}:
            raise ValueError(f"needs {len(self.eta) - 1} rows of {len(self.pt)} values")
        return self

    def at(self, pt: Floats, eta: Floats) -> Floats:
        padded = np.zeros((len(self.eta) + 1, len(self.pt) + 1))
        padded[1:-1, 1:] = np.array(self.values) / self.includes_isolation
        return padded[np.searchsorted(self.eta, np.abs(eta), "right"), np.searchsorted(self.pt, pt, "right")]


class JetFinding(Sourced):
    radius: PositiveFloat
    holds_muons: bool
    resolution: Map


class Ptmiss(Sourced):
    """Resolutions for each component, beside those of the jets, leptons and photons."""

    soft_resolution_gev: NonNegativeFloat
    track_resolution_gev: NonNegativeFloat


class MuonResolution(Sourced):
    """sqrt(constant² + (slope × pT)²), by |eta|."""

    eta: tuple[float, ...]
    constant: tuple[NonNegativeFloat, ...]
    slope: tuple[NonNegativeFloat, ...]

    @model_validator(mode="after")
    def _has_its_shape(self) -> Self:
        if not len(self.constant) == len(self.slope) == len(self.eta) - 1:
            raise ValueError("needs one constant and one slope for each bin of eta")
        return self


class PhotonIsolation(Sourced):
    cone: PositiveFloat
    barrel_edge: PositiveFloat
    most: dict[Literal["charged", "neutral", "photon", "all"], tuple[Polynomial, Polynomial]]
    """The most pT in the cone, as a + b pT + c pT², in the barrel and in the endcaps."""


class Photons(Section):
    isolation: PhotonIsolation
    identification: Annotated[dict[Name, Map], Field(min_length=1)]
    """The loosest first. The points nest."""


class Cone(Sourced):
    """The pT around a lepton over its own, within scale / pT, held between two radii."""

    of: Literal["all", "tracks"] = "all"
    scale_gev: PositiveFloat = 10
    radii: tuple[NonNegativeFloat, PositiveFloat]
    muon_radii: tuple[NonNegativeFloat, PositiveFloat] | None = None


class LeptonPoint(Section):
    electron: Map
    muon: Map


class IsolationPoint(Sourced):
    most: dict[Name, PositiveFloat]
    """By cone."""
    efficiency: Map
    """For a lepton with nothing hard beside it: what pile-up and the underlying event cost."""


class Leptons(Section):
    cones: Annotated[dict[Name, Cone], Field(min_length=1)]
    """A lepton needs less than half its own pT in the first."""
    identification: Annotated[dict[Name, LeptonPoint], Field(min_length=1)]
    """The loosest first. The points nest."""
    isolation: dict[Name, IsolationPoint] = Field(default={})

    @model_validator(mode="after")
    def _knows_its_cones(self) -> Self:
        if unknown := {cone for point in self.isolation.values() for cone in point.most} - set(self.cones):
            raise ValueError(f"has no cone {min(unknown)}")
        return self


class TauPoint(Section):
    efficiency: Share
    mistag: Share


class Taus(Sourced):
    max_eta: PositiveFloat
    identification: Annotated[dict[Name, TauPoint], Field(min_length=1)]
    """The loosest first. The points nest."""


class TagPoint(Section):
    bottom: tuple[Share, ...]
    charm: Share
    light: Share
    also: Name | None = None
    """A second name, under which an analysis of another experiment finds it."""


class Tagging(Sourced):
    max_eta: PositiveFloat
    pt: tuple[float, ...]
    points: Annotated[dict[Name, TagPoint], Field(min_length=1)]
    """The loosest first. The points nest."""

    @model_validator(mode="after")
    def _nests(self) -> Self:
        rates = [(*point.bottom, point.charm, point.light) for point in self.points.values()]
        if {len(row) for row in rates} != {len(self.pt) + 2}:
            raise ValueError(f"needs {len(self.pt)} efficiencies for bottom at each point")
        if not (np.diff(rates, axis=0, prepend=1, append=0) < 0).all():
            raise ValueError("needs rates between 0 and 1 that fall from each point to the next")
        return self


class Detector(File):
    name: Name
    experiment: Text
    period: Text
    delphes_card: Name
    """The card of Delphes's own that the Delphes engine starts from."""
    jets: JetFinding
    ptmiss: Ptmiss
    ecal_resolution: Map
    muon_resolution: MuonResolution
    track_efficiency: Map
    photons: Photons
    leptons: Leptons
    taus: Taus
    btag: Tagging
