"""Write docs/speed.md from the stored timings and the stored tests of the sampling and the shower.

python scripts/manual/speed.py
"""

import json
from pathlib import Path

from pages import DOCS, ROOT, table, write_pages

CHAINS = {
    "stock": "stock: Pythia's defaults, a HepMC file, Delphes's CMS card",
    "tuned": "tuned: Pythia without multiparton interactions into Delphes, with the tuned card",
    "rivet": "Rivet's smeared jets and pTmiss search ATLAS_2016_I1458270, with the same Pythia",
    "pythia": "Pythia alone, with the fast engine's settings",
    "fast": "the fast engine",
}
PAGE = """\
# Speed

`python benchmarks/chains.py` measures CPU time on two shared cores, where repeated timings differ by up to
25%.

## Per event

Top squark pairs at 1 TeV through CMS-SUS-16-051, with every hard process showered.

{chains}

## To 5% precision

CPU seconds with start-up, and without any `Focus`. The tuned chain's are extrapolated from a pilot of at
least {passing} passing events, with the Z or one W forced to leptons where a physicist would do so. The
sampling was tuned on the ten tasks, and not on the last six points.

{precision}

Four searches on one point cost {together:.2f} times the dearest of them alone. A worker peaks at
{usual_mb:.0f} MB for 3,000 showers and {tenfold_mb:.0f} MB for 30,000; the largest run above took
{peak_mb:.0f} MB.

## What stands between us and 20

- **Common regions.** Where a quarter of all events pass, there is little to skip. A third of the time goes to
  importing Awkward, pydantic and Pythia and to starting Pythia twice, which no sampling can save.
- **Passing events must be finished.** 5% takes 400 to 1,000 of them, and Pythia's hadrons and FastJet are
  half of the time in most regions. The shower's cut-off is at the end of Pythia's range; at 3 GeV it would
  save another tenth of that half, and jets would lose mass.
- **Choosing costs.** In rare regions the other half goes to the showers down to 10 GeV, and to `select` on
  the events that are dropped. Searches are Python on Awkward arrays, so that cannot be compiled.

Mirrored decays in place of random turns, and a tuned allocator, gain nothing.

## The weights

`python validation/sampling.py` compares a region's total under [weighted
sampling](recasting.md#the-fast-engine) with independent plain runs. The last column is the spread of the
weighted runs over their stated error.

{sampling}

## The shower's cut-off

`python validation/cutoff.py` compares {quantities} quantities on {models} models with Pythia's full shower:
isolation, vetoes, jet and dijet masses, taus and b tags. Of its {compared} comparisons, these move by more
than three standard errors:

{cutoff}

The short shower has its own value of Lund's a, chosen for the tracks in jets of three of these models.
Where the jets come from three-body decays, check a veto that counts their tracks with `--engine delphes`.
"""


def stored(name):
    return json.loads((ROOT / name).read_text())


def chain_rows(chains):
    fast = chains["fast"]["ms_per_event"]
    for name, each in chains.items():
        cost = each["ms_per_event"]
        yield [CHAINS[name], f"{cost:.2f}", f"{cost / fast:.1f}", f"{each['startup_s']:.1f}"]


def precision_rows(timings):
    for group in ("tasks", "untuned"):
        for name, row in timings[group].items():
            yield [name, *(f"{row[key]:.1f}" for key in ("tuned_s", "fast_s", "ratio"))]
        yield ["**geometric mean**", "", "", f"**{timings[f'{group}_mean']:.1f}**"]


def sampling_rows(regions):
    for row in regions:
        ratio = f"{row['weighted_over_plain']:.3f} ± {row['its_error']:.3f}"
        figures = (f"{row[key]:.2f}" for key in ("pull_mean", "pull_width", "spread_over_error"))
        yield [f"{row['kind']}: {row['region']}", row["seeds"], ratio, *figures]


def moved_rows(rows):
    """The two showers share the full one's events, so the one that moves more is shown."""
    for row in rows:
        ratio, error = max(
            (row["direct"], row["resumed"]), key=lambda each: abs(each[0] - 1) / (each[1] or 1)
        )
        if abs(ratio - 1) > 3 * error:
            yield [row["quantity"], row["point"], f"{ratio:.3f} ± {error:.3f}"]


def page():
    timings, rows = stored("benchmarks/results/chains.json"), stored("validation/results/cutoff.json")["rows"]
    together = timings["together"]
    return PAGE.format(
        chains=table(["chain", "ms", "over the fast engine", "start-up, s"], chain_rows(timings["chains"])),
        precision=table(["search, point and region", "tuned", "fast", "ratio"], precision_rows(timings)),
        passing=timings["passing"],
        together=together.pop("all") / max(together.values()),
        usual_mb=timings["memory_mb"]["3000"],
        tenfold_mb=timings["memory_mb"]["30000"],
        peak_mb=max(row["peak_mb"] for group in ("tasks", "untuned") for row in timings[group].values()),
        sampling=table(
            ["region", "seeds", "weighted over plain", "mean pull", "width", "spread"],
            sampling_rows(stored("validation/results/sampling.json")["regions"]),
        ),
        quantities=len({row["quantity"] for row in rows}),
        models=len({row["point"].partition("_")[0] for row in rows}),
        compared=len(rows),
        cutoff=table(["quantity", "point", "over the full shower"], moved_rows(rows)),
    )


if __name__ == "__main__":
    write_pages({DOCS / "speed.md": page()}, Path(__file__))
