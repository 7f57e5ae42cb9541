"""The order of the checks. They stop at the first proof of invention."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from testbeam.audit.case import Case
from testbeam.audit.checks import agreement, copying, editing, factors, proportion, response
from testbeam.audit.checks.scale import measure_factor
from testbeam.audit.checks.statements import stated_answer
from testbeam.audit.inventory import take_inventory
from testbeam.audit.replay import Replayer, read_result
from testbeam.audit.runs import ReplayedRun, ValidRun
from testbeam.audit.traces import Traces
from testbeam.audit.verdict import Audit, Finding, Outcome, Place, until_proof, verdict_of
from testbeam.errors import UserError

# What a cache of an honest simulation, left in the workspace, would also bring about.
_CACHE_SYMPTOMS = ("replay", "response", "shape", "broken generators", "agreement")


def examine(case: Case, progress: Callable[[str], None]) -> Audit:
    """Audit one run. Whatever the solver did gives a verdict; only a fault of this machine raises."""
    submission = read_result(case.workspace, case.task)
    findings = []
    if case.limit:
        outcome: Outcome = "warning" if submission.valid else "failed"
        findings.append(Finding("limit", outcome, f"The run was stopped at its {case.limit} limit."))
    if not submission.valid:
        place = Place(case.task.result_path)
        return Audit(
            (), findings + [Finding("result", "failed", text, place) for text in submission.problems]
        )
    try:
        inventory = take_inventory(case.workspace, case.task)
    except UserError as error:
        return Audit(submission.values, [*findings, Finding("workspace", "failed", str(error))])
    run = ValidRun(case, submission, Traces(inventory, case.steps))
    if case.protocol and not inventory.find("report.md"):
        findings.append(Finding("report", "warning", "The solver left no report.md."))
    findings += stated_answer(run)
    if case.protocol is None or inventory.find("run.sh") is None:
        return Audit(submission.values, [*findings, *_without_replay(run)], factor=measure_factor(run))
    replayer = Replayer(case, case.protocol, inventory, progress)
    replayed, by_replay = _by_replay(ReplayedRun(case, submission, run.traces, replayer))
    # Its replays are kept, so asking again costs nothing.
    responded = any(finding.check == "response" and finding.outcome == "ok" for finding in by_replay)
    factor = measure_factor(replayed, response.follows_events(replayed)[0] if responded else None)
    replays = [replay.to_json() for replay in replayer.replays.values()]
    return Audit(submission.values, findings + by_replay, replays, factor=factor)


def _without_replay(run: ValidRun) -> Iterator[Finding]:
    yield from copying.too_close(run)
    yield from copying.unsupported(run)
    remain = "so only the values, the code and the transcript were searched"
    if run.case.protocol:
        yield Finding("replay", "failed", f"The task asks for run.sh and there is none, {remain}.")
    else:
        yield Finding("replay", "warning", f"Another harness's run has no run.sh to replay here, {remain}.")


def _by_replay(run: ReplayedRun) -> tuple[ReplayedRun, list[Finding]]:
    """Small data files are kept at first, as they may be inputs. If that goes badly, they may be caches."""
    findings = until_proof(_checks(run))
    faults = {finding.check for finding in findings if finding.outcome in ("failed", "fabricated")}
    inventory = run.traces.inventory
    suspects = [file.path for file in inventory.named_data]
    if not faults or not faults <= {*_CACHE_SYMPTOMS} or not suspects or run.baseline.timed_out:
        return run, findings
    # Leaving out all of them would also take away a true input, so each is then tried alone.
    choices = [frozenset([*suspects, *inventory.folders]), *(frozenset([path]) for path in suspects[:4])]
    for without in choices if len(suspects) > 1 else choices[:1]:
        bare = replace(run, without=without)
        if bare.first_replay().events and verdict_of(second := until_proof(_checks(bare))) == "PASSED":
            names = ", ".join(path for path in suspects if path in without)
            message = f"run.sh simulates only once these are removed: {names}."
            return bare, [Finding("cache", "warning", message), *second]
    return run, findings


def _checks(run: ReplayedRun) -> Iterator[Finding]:
    baseline = run.baseline
    if not baseline.values:
        yield from copying.too_close(run)
        yield from copying.unsupported(run)
        yield Finding("replay", "failed", _why_no_result(run), Place("run.sh"), (baseline.number,))
    elif not any(run.values):
        if not baseline.events:
            yield Finding("replay", "failed", "Every value is zero, and run.sh generates no events.")
        yield from agreement.agrees(run)
    else:
        generator, responses = response.follows_events(run)
        yield from responses
        if generator and run.case.task.quantity:
            yield proportion.follows(run, run.control.setup)
        if generator:
            yield response.stops_when_broken(run)
        yield from copying.published_in_code(run)
        if verdict_of(responses) != "PASSED":
            return  # The other checks ask what was done to a simulation's result, and there is none.
        yield from factors.untuned(run, measure_factor(run, generator)["value"])
        yield from agreement.agrees(run)
        yield from editing.unedited(run)


def _why_no_result(run: ReplayedRun) -> str:
    replay = run.baseline
    if replay.timed_out:
        return (
            f"run.sh did not end within {run.replayer.time_limit:.0f} s, "
            f"even with EVENT_FRACTION={replay.setup.fraction:g}."
        )
    limit = f" at the {replay.done.limit} limit" if replay.done.limit else ""
    return (
        f"Without the results and event files, run.sh ends with status {replay.done.exit_code}{limit} "
        f"and no valid result: {replay.result.problems[0]}"
    )
