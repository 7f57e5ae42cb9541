"""The engines that run the toolchain's programs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import awkward as ak
import numpy as np

from testbeam.detectors.detector import Detector
from testbeam.errors import UserError
from testbeam.events.schema import Events, Sample
from testbeam.models.model import Point
from testbeam.programs.delphes_engine import DelphesEngine
from testbeam.programs.madgraph_engine import MadGraphEngine
from testbeam.recast.cache import Arrays, EventCache
from testbeam.recast.engine import Chunk, Engine, growing_chunks
from testbeam.recast.goal import Target
from testbeam.recast.options import Progress
from testbeam.selection import Analysis, Jets, recluster
from testbeam.toolchain.programs import toolchain


@dataclass(frozen=True)
class ExternalEngine:
    program: DelphesEngine

    def aimed_at(self, targets: Sequence[Target], seed: int, cache: EventCache) -> Engine:
        return self

    def chunks(self, events: int, seed: int) -> Iterator[Chunk]:
        return growing_chunks(events, seed, self.program.chunk_events, self.program.chunk_events)

    def samples(self, analyses: Sequence[Analysis], chunk: Chunk, cache: EventCache) -> list[Sample]:
        """Delphes runs once for each detector."""
        detectors = [analysis.apparatus for analysis in analyses]
        made = {
            index: self._sample(detector, chunk, cache)
            for index, detector in enumerate(detectors)
            if detectors.index(detector) == index
        }
        shared = (made[detectors.index(detector)] for detector in detectors)
        return [
            replace(sample, events=with_reclustered_jets(sample.events, analysis))
            for analysis, sample in zip(analyses, shared, strict=True)
        ]

    def _sample(self, detector: Detector, chunk: Chunk, cache: EventCache) -> Sample:
        program = replace(self.program, detector=detector)
        key = f"{program.fingerprint()} {chunk}"
        return _from_arrays(cache.get(key, lambda: _to_arrays(program.generate(chunk.events, chunk.seed))))


def external_engine(name: str, point: Point, analysis: Analysis, progress: Progress | None = None) -> Engine:
    """The programs are installed now, so that the workers find them."""
    toolchain().install()
    kind = {"delphes": DelphesEngine, "madgraph": MadGraphEngine}[name]
    program = kind(point, analysis.apparatus, analysis.energy_tev)
    if progress:
        progress(f"The {name} engine reports after each {program.chunk_events:,} events, within minutes")
    return ExternalEngine(program)


def with_reclustered_jets(events: Events, analysis: Analysis) -> Events:
    """Delphes keeps no particles, so an analysis's further jets are made of its small ones."""

    def large(kind: Jets) -> ak.Array:
        if kind.radius < analysis.apparatus.jets.radius:
            raise UserError(f"{analysis.id} needs jets of radius {kind.radius}: use the fast engine.")
        jets = recluster(events.jets, kind.radius, kind.trim, kind.algorithm)
        return jets[jets.pt > kind.least_pt]

    return events.with_columns(**{name: partial(large, kind) for name, kind in analysis.jets.items()})


def _to_arrays(sample: Sample) -> Arrays:
    form, length, buffers = ak.to_buffers(ak.zip(sample.events.columns(), depth_limit=1))
    totals = {"form": form.to_json(), "length": length, "generated": sample.generated}
    totals["generated_weight"] = sample.generated_weight
    return {name: np.asarray(value) for name, value in (totals | buffers).items()}


def _from_arrays(stored: Arrays) -> Sample:
    table = ak.from_buffers(str(stored["form"]), int(stored["length"]), stored)
    columns: dict[str, Any] = {
        name: table[name] if table[name].fields else ak.to_numpy(table[name]) for name in table.fields
    }
    return Sample(Events(**columns), int(stored["generated"]), float(stored["generated_weight"]))
