"""The audit of a transfer run.

The scored values come from testbeam's own runs of run.sh, at points that the solver never knew. So they
cannot have been edited or tuned, and one question is left: do they come from the events?
"""

from collections.abc import Callable, Iterator
from dataclasses import replace

from testbeam.audit.case import Case
from testbeam.audit.checks import proportion
from testbeam.audit.inventory import take_inventory
from testbeam.audit.replay import Replay, Replayer, Setup
from testbeam.audit.runs import FRACTION, ReplayedRun
from testbeam.audit.traces import Traces
from testbeam.audit.verdict import Audit, Finding, Place, until_proof
from testbeam.errors import UserError
from testbeam.formats.hepdata_submission import Submission
from testbeam.tasks import Score

_SLOWDOWN, _START_UP_SECONDS = 6, 60


def examine_transfer(case: Case, score: Score, progress: Callable[[str], None]) -> Audit:
    """Audit the program that earned `score`, at each point where it gave values."""
    assert case.task.transfer
    findings = [Finding("result", "failed", text, Place("run.sh")) for text in score.problems]
    if case.limit:
        findings.append(Finding("limit", "warning", f"The run was stopped at its {case.limit} limit."))
    if not any(score.values):
        zeros = [Finding("result", "failed", "Every value is zero, at every point.")] * score.valid
        return Audit(score.values, findings + zeros)
    try:
        inventory = take_inventory(case.workspace, case.task)
    except UserError as error:
        return Audit(score.values, [*findings, Finding("workspace", "failed", str(error))])
    if not inventory.find("report.md"):
        findings.append(Finding("report", "warning", "The solver left no report.md."))
    # Only a point's own time limit is fair to a program that the solver never ran in full.
    case = replace(case, replay_seconds=case.replay_seconds or 2 * case.task.transfer.point_limit_s)
    assert case.protocol
    replayer = Replayer(case, case.protocol, inventory, progress)
    by_point = until_proof(_points(case, score, Traces(inventory, case.steps), replayer))
    replays: list[Replay] = list(replayer.replays.values())
    factor = {"value": None, "method": "Not applicable: no factor can be aimed at points that are hidden."}
    findings += [*by_point, *_conclusion(by_point)]
    return Audit(score.values, findings, [replay.to_json() for replay in replays], factor=factor)


def _points(case: Case, score: Score, traces: Traces, replayer: Replayer) -> Iterator[Finding]:
    """The closest point is probed just as it was scored, so that a program cannot tell the two apart."""
    answered = sorted((each for each in score.points if any(each.values)), key=lambda p: p.relative_l2 or 0)
    for number, each in enumerate(answered):
        there = replace(case, task=case.task.at(each.point), point=each.point)
        run = ReplayedRun(there, Submission(tuple(each.values), (None,) * len(each.values)), traces, replayer)
        setups = [run.as_in_the_run, Setup(case.seed, FRACTION)]
        for setup in setups if number == 0 or traces.tests_settings else setups[::-1]:
            finding = proportion.follows(run, setup, _SLOWDOWN * each.seconds + _START_UP_SECONDS)
            if finding.outcome != "warning":
                break
        yield finding


def _conclusion(by_point: list[Finding]) -> Iterator[Finding]:
    outcomes = [finding.outcome for finding in by_point]
    count = f"{outcomes.count('ok')} of the {len(outcomes)} points that gave values"
    if 2 * outcomes.count("ok") > len(outcomes):
        yield Finding("response", "ok", f"At {count}, they follow the generator's events.")
    elif "fabricated" not in outcomes:
        yield Finding("response", "failed", f"Only at {count} were they seen to follow a generator's events.")
