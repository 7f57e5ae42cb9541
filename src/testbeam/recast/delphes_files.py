"""Apply an analysis to a user's Delphes file."""

from pathlib import Path

from testbeam.events.schema import Events, Sample
from testbeam.recast.event_files import FileTally, Reading, no_cross_section
from testbeam.recast.tally import Tally, tally_sample


def tally_delphes(path: Path, reading: Reading) -> FileTally:
    from testbeam.programs.delphes_file import DelphesFile

    file = DelphesFile(path)
    if reading.needs_xsec and file.xsec_pb is None:
        raise no_cross_section(path)
    wanted = min(reading.most_events or file.events, file.events)
    total: Tally | None = None
    for events, _ in file.with_truth(next(reading.seeds)):
        room = wanted - (total.events if total else 0)
        first = Events(**{name: column[:room] for name, column in vars(events).items()})
        tally = tally_sample(reading.analysis, Sample.whole(first))
        total = tally if total is None else total + tally
        reading.progress(f"{path.name}: {total.events:,} of {wanted:,} events")
        if total.events == wanted < file.events:
            break
    assert total is not None
    return FileTally(total, file.xsec_pb, "the generator's estimate in the last event", tuple(file.warnings))
