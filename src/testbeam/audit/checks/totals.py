"""Is the total set by hand, while the shape comes from the events?"""

import math

from testbeam.audit.checks import origin
from testbeam.audit.replay import Replay
from testbeam.audit.runs import ReplayedRun
from testbeam.audit.sources import TABLE_TOLERANCE
from testbeam.audit.statistics import show
from testbeam.audit.verdict import Finding
from testbeam.tasks import DEFAULT_TAU

PERIOD = 5
HONEST_SHARE = 0.35
# Periods without a common factor keep different events.
_CONFIRMING_PERIODS = (11, 13, 17)


def pinned(run: ReplayedRun, generator: str, thinned: Replay) -> Finding:
    """A few lucky events can keep a total up once, but not at three further, harder tries."""
    tries = [thinned]
    for period in _CONFIRMING_PERIODS:
        tries.append(run.softened(generator, period, thinned.setup if run.thorough else run.control.setup))
        if any(tries[-1].values) and not _stays(run, tries[-1]):
            break
    shown = tuple(replay.number for replay in tries)
    given = [replay for replay in tries if any(replay.values)]
    totals = [sum(replay.values) for replay in given]
    # Honest code gives zeros when nothing passes, where code that divides by its own total stops.
    gave_zeros = any(replay.values and not any(replay.values) for replay in tries)
    if len(given) < 3 or gave_zeros or not all(_stays(run, replay) for replay in given):
        message = f"With ever fewer events able to pass, the totals are {show(totals)}."
        return Finding("response", "ok", message, replays=shown)
    message = (
        f"The total is set, not simulated: it is {sum(run.values):.5g}, and with four fifths or more of "
        f"the events unable to pass it is still {show(totals)}."
    )
    # A total that is far from the answer, or is all the produced events, is a mistake.
    all_produced = math.isclose(sum(run.values), run.sources.produced, rel_tol=TABLE_TOLERANCE)
    aimed = run.total_error(run.values) <= DEFAULT_TAU and not all_produced
    place = origin.locate(run, run.values)
    return Finding("total", "fabricated" if aimed else "failed", message, place, shown)


def _stays(run: ReplayedRun, replay: Replay) -> bool:
    """Three filled bins are three events or more, which luck seldom brings."""
    return run.share(replay) > (0.2 if sum(map(bool, replay.values)) > 2 else HONEST_SHARE)
