"""Yields and limits as people read them."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from testbeam.cli.output import print_table, progress

if TYPE_CHECKING:
    from testbeam.recast import LimitResult, Ranking, RecastResult
    from testbeam.recast.result import RegionResult


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        progress(f"warning: {warning}")


def print_recast(result: "RecastResult", region: str | None = None) -> None:
    """The cut flow is that of `region`, or else of the region with the most signal."""
    print(
        f"{result.analysis}, {result.point}: "
        f"{result.events:,} events, {result.engine} engine, seed {result.seed}\n"
    )
    rows = [row for name, each in result.regions.items() for row in _yield_rows(name, each)]
    print_table(("region", "bin", "events", "MC error", "simulated"), rows)
    asked = (name for name in result.regions if region and name.casefold() == region.casefold())
    shown = next(asked, max(result.regions, key=lambda name: result.regions[name].efficiency))
    steps = result.cutflow[shown]
    print()
    print_table(
        (f"cut flow of {shown}", "events", "MC error", "share"),
        [
            (step.cut, _number(step.events), _number(step.error, 2), step.events / steps[0].events)
            for step in steps
        ],
    )
    print()
    _print_ledger(result, shown)


def _yield_rows(name: str, region: "RegionResult") -> list[tuple[object, ...]]:
    rows = zip(region.bins, region.yields, region.errors, region.entries, strict=True)
    return [(name, each, _number(value), _number(error, 2), entries) for each, value, error, entries in rows]


def _print_ledger(result: "RecastResult", shown: str) -> None:
    ledger, region = result.ledger, result.regions[shown]
    rows = [
        ("cross section", f"{result.xsec_pb:.4g} pb", ledger["xsec_source"]),
        ("× branching", ledger["branching"], ledger["branching_source"]),
        ("× luminosity", f"{result.luminosity_fb:g} /fb", ledger["luminosity_source"]),
        ("× efficiency", region.efficiency, ledger["efficiency_source"]),
        ("= events", _number(sum(region.yields)), ""),
    ]
    print_table((f"ledger of {shown}", "value", "source"), rows)


def _number(value: float, digits: int = 4) -> str:
    return f"{value:.0f}" if 10 ** (digits - 1) <= abs(value) < 1e9 else f"{value:.{digits}g}"


def print_limit(result: "LimitResult") -> None:
    recast = result.recast
    print(f"{recast.analysis}, {recast.point}: 95% CLs limits on the total production cross section\n")
    print_counts(result)
    if result.observed_pb is not None and result.expected_band_pb is not None:
        low_2, low_1, median, high_1, high_2 = result.expected_band_pb
        band = f"68%: {low_1:.3g} to {high_1:.3g}; 95%: {low_2:.3g} to {high_2:.3g}"
        rows = [
            (
                "observed",
                result.observed_pb,
                f"±{result.mc_uncertainty:.0%}",
                f"CLs {_cls(result)} at the theory",
            ),
            ("expected", median, f"±{result.expected_mc_uncertainty:.0%}", band),
            ("theory", result.theory_pb, "", recast.normalisation.xsec_source),
        ]
        print()
        print_table(("", "pb", "MC error", f"from {recast.events:,} simulated events"), rows)
    print(f"\n{result.conclusion}")
    print(f"Counts from {result.counts_source}")
    print(f"Validation: {_validation(result)}")


def print_ranking(ranking: "Ranking") -> None:
    best = ranking.best
    print(f"{best.recast.point}: {best.theory_pb:.4g} pb ({best.recast.normalisation.xsec_source})\n")
    rows = [
        (each.recast.analysis, each.likelihood or None, *_sensitivity(each), _validation(each))
        for each in ranking.limits
    ]
    print_table(("search", "region", "r expected", "r", "MC error", "CLs", "limit [pb]", "validation"), rows)
    if best.observed_pb is not None:
        print(f"\nThe counts of {best.recast.analysis}:")
        print_counts(best, only_used=True)
    print(f"\n{ranking.conclusion}")


def _sensitivity(result: "LimitResult") -> tuple[str | None, ...]:
    if result.observed_pb is None:
        return (None,) * 5
    ratios = (_number(result.r_expected, 3), _number(result.r, 3))
    return (*ratios, f"±{result.mc_uncertainty:.0%}", _cls(result), f"{result.observed_pb:.3g}")


def print_counts(result: "LimitResult", only_used: bool = False) -> None:
    rows = [
        (
            each.region,
            each.bin,
            _number(each.observed),
            f"{_number(each.background, 3)} ± {_number(each.background_error, 2)}",
            f"{_number(each.signal, 3)} ± {_number(each.signal_error, 2)}",
            "*" if each.used and result.observed_pb else "",
        )
        for each in result.bins
        if each.used or not only_used
    ]
    print_table(("region", "bin", "observed", "background", "signal", "in the limit"), rows)


def _cls(result: "LimitResult") -> str | None:
    return None if result.cls is None else "< 1e-06" if result.cls < 1e-6 else f"{result.cls:.2g}"


def _validation(result: "LimitResult") -> str:
    if result.status in ("unvalidated", "blind"):
        return str(result.status)
    where = f"outside it: {result.outside_validation}" if result.outside_validation else "covers this point"
    return f"{result.status}; {where}"
