"""The engines that run the toolchain's programs."""

from collections.abc import Callable

from testbeam.generation.engine import Engine
from testbeam.models.model import Point
from testbeam.programs.delphes_engine import DelphesEngine
from testbeam.programs.madgraph_engine import MadGraphEngine
from testbeam.toolchain.programs import toolchain


def external_engine(
    name: str, point: Point, energy_tev: float, progress: Callable[[str], None] | None = None
) -> Engine:
    """The programs are installed now, so that the workers find them."""
    toolchain().install()
    engine = {"delphes": DelphesEngine, "madgraph": MadGraphEngine}[name](point, energy_tev)
    if progress:
        progress(
            f"The {name} engine reports after each {engine.chunk_events:,} events, in up to a few minutes"
        )
    return engine
