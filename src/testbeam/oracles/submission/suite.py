"""Gather a workspace's evidence, and run every check that it allows."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from testbeam.errors import UserError
from testbeam.formats import ledger as ledgers
from testbeam.formats.hepdata import Interval, Table, parse_table
from testbeam.formats.hepdata_submission import MAX_SUBMISSION_BYTES, read_submission
from testbeam.formats.ledger import Ledger
from testbeam.formats.workspace_files import read_workspace_text
from testbeam.oracles.submission.card_checks import Spectra, check_energies
from testbeam.oracles.submission.cascades import Signal
from testbeam.oracles.submission.counting import check_cutflow, check_weights
from testbeam.oracles.submission.cross_section import WorkingGroup
from testbeam.oracles.submission.event_checks import (
    check_events,
    read_event_files,
    sampled_decays,
    showered,
    wrong_energy,
    wrong_masses,
)
from testbeam.oracles.submission.event_files import EventFile
from testbeam.oracles.submission.matching import check_matching
from testbeam.oracles.submission.normalisation import Evidence, Normalisation, check_luminosity
from testbeam.oracles.submission.quantities import check_quantity
from testbeam.oracles.submission.report import CHECKS, Finding, Report
from testbeam.oracles.submission.shares import expected_shares
from testbeam.oracles.submission.survey import survey_workspace
from testbeam.oracles.submission.target import Target
from testbeam.oracles.submission.visibility import check_visibility
from testbeam.oracles.submission.yields import Result, check_ceiling, check_precision, check_yields

LEDGER_PATHS = tuple(f"{at}ledger.{kind}" for at in ("results/", "") for kind in ("json", "yaml", "yml"))
_OF_THE_LEDGER = ("yields", "cross_section", "luminosity", "branching", "weights", "cutflow", "overflow")
_OF_THE_POINT = ("cross_section", "branching", "process", "masses", "decays")
_OF_THE_SCALE = ("cross_section", "luminosity", "weights")
_NEEDED = ("xsec_pb", "luminosity_fb", "sum_weights", "selected_weights")
_MOST_TABLES = 50


def check_workspace(workspace: Path, target: Target) -> Report:
    """Every fault of the workspace becomes a finding. Only a wrong `target` or folder raises UserError."""
    if not workspace.is_dir():
        raise UserError(f"{workspace}: is not a folder.")
    return _Inspection(workspace, target).run()


def find_tables(workspace: Path, paths: Sequence[str]) -> Iterator[str]:
    """Those of `paths` that are HEPData tables."""
    for path in paths[:_MOST_TABLES]:
        try:
            if "dependent_variables" in read_workspace_text(workspace, path, MAX_SUBMISSION_BYTES):
                yield path
        except UserError:
            continue


class _Inspection:
    def __init__(self, workspace: Path, target: Target) -> None:
        self.workspace, self.target, self.report = workspace, target, Report()
        self.signal = Signal(target.model_point()) if target.point else None
        self.where, self.ledger = self._read_ledger()
        self.survey = survey_workspace(workspace, self.ledger.files, self.report)
        self.files = read_event_files(workspace, self.survey, self.signal, self.report)

    def run(self) -> Report:
        report, ledger, target = self.report, self.ledger, self.target
        result = self._read_result()
        evidence = self._check_simulation()
        if target.quantity:
            check_quantity(result, self.workspace, self.survey, target, report)
        elif not target.shape_only:
            self._check_scale(result, evidence)
        if result and not target.quantity:
            check_yields(result, ledger, evidence.matching.survival, target.shape_only, report)
        if "ledger" in report.checked and ledger != Ledger():
            check_cutflow(ledger, self.where, report)
        if result or ledger.selected_weights:
            check_precision(result, ledger, target.precision, self.where, report)
        self._explain_the_rest()
        return report

    def _read_ledger(self) -> tuple[str, Ledger]:
        report, target = self.report, self.target
        if target.quantity:
            return ledgers.PATH, Ledger()
        path = next((path for path in LEDGER_PATHS if os.path.lexists(self.workspace / path)), None)
        if path is None:
            if target.is_task and not target.shape_only:
                message = (
                    f"It is missing, so the normalisation cannot be checked. It needs {', '.join(_NEEDED)}."
                )
                report.add([Finding("ledger", "missing", ledgers.PATH, message)])
            return ledgers.PATH, Ledger()
        report.ran("ledger")
        try:
            text = read_workspace_text(self.workspace, path, ledgers.MAX_LEDGER_BYTES)
            ledger = ledgers.parse_ledger(text, path)
        except UserError as error:
            report.add([Finding("ledger", "unreadable", path, str(error))])
            return path, Ledger()
        if ledger.ignored:
            report.skip(f"{path}: these keys are not used: {', '.join(ledger.ignored[:10])}.", "ledger")
        if (
            lacking := ", ".join(key for key in _NEEDED if not getattr(ledger, key))
        ) and not target.shape_only:
            if target.is_task:
                report.add([Finding("ledger", "incomplete", path, f"It lacks {lacking}.")])
            report.skip(f"{path} lacks {lacking}.", "yields")
        return path, ledger

    def _read_result(self) -> Result | None:
        path, text = self.target.result_path, self.target.template_text
        if path is None:
            tables = list(find_tables(self.workspace, self.survey.tables))
            tables = [path for path in tables if path.startswith("results/")] or tables
            if len(tables) != 1:
                found = f"{len(tables)} HEPData tables" if tables else "no HEPData table of yields"
                self.report.skip(f"There is {found}. Name one with --results.", "template", "yields")
                return None
            path = tables[0]
        template = parse_table(text, "the template") if text else None
        submission = read_submission(self.workspace, path, template)
        self.report.ran("template")
        if not submission.valid:
            problems = (text.removeprefix(f"{path}: ") for text in submission.problems)
            self.report.add(Finding("template", "invalid", path, problem) for problem in problems)
            self.report.skip(f"{path} is not valid.", "yields")
            return None
        table = template or parse_table(read_workspace_text(self.workspace, path, MAX_SUBMISSION_BYTES), path)
        return Result(path, submission.values, submission.errors, _widths(table))

    def _check_simulation(self) -> Evidence:
        report, ledger, signal, survey, files = self.report, self.ledger, self.signal, self.survey, self.files
        check_events(files, signal, self.target.energy_tev, report)
        check_energies(survey, files, self.target.energy_tev, report)
        if ledger.energy_tev:
            report.ran("energy")
            report.add(wrong_energy(1000 * ledger.energy_tev, self.target.energy_tev, self.where))
        stable = {code for event in sampled_decays(files) for code in event.stable}
        shares = None
        if signal:
            if ledger.masses_gev:
                report.ran("masses")
                report.add(wrong_masses(ledger.masses_gev, signal, self.where, all_present=False))
            spectra = Spectra(survey, files, signal, report)
            spectra.check()
            shares = expected_shares(survey, files, spectra, ledger, signal, report)
            stable = stable or spectra.stable or signal.stable
        if not any(finding.check == "undecayed" for finding in report.findings) and stable:
            check_visibility(survey, stable, report)
        xsecs = {file.path: file.xsec_pb for file in files if file.xsec_pb and 0 < file.xsec_pb < 1e30}
        return Evidence(shares, check_matching(survey, files, ledger, report), xsecs)

    def _check_scale(self, result: Result | None, evidence: Evidence) -> None:
        report, ledger, target = self.report, self.ledger, self.target
        check_luminosity(ledger, target.luminosity_fb, self.where, report)
        check_weights(ledger, _of_last_stage(self.files), self.where, report)
        if not self.signal:
            return
        try:
            group = WorkingGroup(self.signal, target)
        except UserError as error:
            report.skip(str(error), "cross_section")
            group = None
        if ledger.xsec_pb or ledger.branching != 1:
            Normalisation(ledger, evidence, self.signal, self.where).check(group, report)
        if group and result and target.luminosity_fb and not all(getattr(ledger, key) for key in _NEEDED):
            check_ceiling(result, group.xsec_pb * 1000 * target.luminosity_fb, report)

    def _explain_the_rest(self) -> None:
        skip = self.report.skip_unless_checked
        if self.target.quantity:
            skip(f"The task asks for {self.target.quantity}, not yields.", "ledger", *_OF_THE_LEDGER)
        if self.target.shape_only:
            skip("Only the shape is scored.", *_OF_THE_SCALE, "branching")
        if not self.signal:
            skip("No model point is known. Give --point or --task.", *_OF_THE_POINT, "invisible")
        if self.ledger == Ledger():
            skip(f"There is no usable ledger, {ledgers.PATH}.", "ledger", *_OF_THE_LEDGER)
        skip("No card or event file shows which decays were simulated.", "branching", "decays", "undecayed")
        skip("No LHE, HepMC or Delphes file holds the generator's particles.", "process")
        skip("There is no Delphes card, and no Delphes file with a Particle branch.", "invisible")
        skip("No LHE file or card shows whether the events have extra jets.", "matching")
        skip("No card, event file or ledger gives it.", *CHECKS)


def _of_last_stage(files: Sequence[EventFile]) -> list[EventFile]:
    kinds = {file.kind for file in showered(files)}
    return [file for file in files if file.kind in kinds]


def _widths(table: Table) -> list[float]:
    edges = [key[0] for key in table.bins if key and isinstance(key[0], Interval)]
    return [edge.high - edge.low for edge in edges if edge.high > edge.low]
