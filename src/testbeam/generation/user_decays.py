"""Follow the decay chains of what a user's file produces, and hand Pythia exactly the tables that they use.

Left to itself, Pythia ignores tables for most known particles, leaves others undecayed, decays long-lived
ones at once, and shares a closed channel among the rest, all without a word.
"""

import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from testbeam.errors import UserError
from testbeam.events.particles import Record
from testbeam.formats.slha import Channel, Decay, Spectrum
from testbeam.generation.user_particles import HIGGS, TAU, TOP, QuantumNumbers, pythia_channels
from testbeam.generation.user_tables import DecayTable, DecayTables
from testbeam.models.sparticles import relabelled
from testbeam.pdg import GRAVITINO

FinalState = tuple[int, ...]

_FIRST_ALIAS = 9_100_101
_FIXED_BRANCHING = 100  # Pythia's meMode for a share that it must not compute itself
_NOTABLE = 0.01
# A flaw is refused if it takes a notable share of all events, or so much of one final state.
_MOST_OF_ONE_STATE, _MOST_EVENTS = 0.1, 3.0
_LEAST_EVENTS = 0.1


@dataclass(frozen=True)
class Decays:
    """What Pythia must do, with only the open channels, each at its share of what stays open."""

    spectrum: Spectrum
    """Under the codes of `aliases`."""
    settings: tuple[str, ...]
    tables: Mapping[int, tuple[Channel, ...]]
    """What the events must then show."""
    open_shares: Mapping[int, float]
    aliases: Mapping[int, int]
    invisible: tuple[int, ...]
    masses_gev: Mapping[int, float]
    """Of the new particles that an event can hold."""
    warnings: tuple[str, ...]

    @property
    def reached(self) -> set[int]:
        return set(self.masses_gev)

    def open_share(self, final_state: Iterable[int]) -> float:
        """The share of such events in which every decay goes through an open channel."""
        return math.prod(self.open_shares.get(abs(code), 1.0) for code in final_state)

    def own_codes(self, record: Record) -> Record:
        return with_codes(record, {alias: code for code, alias in self.aliases.items()})


def with_codes(record: Record, codes: Mapping[int, int]) -> Record:
    pdg_id = record.pdg_id.copy() if codes else record.pdg_id
    for old, new in codes.items():
        rows = np.abs(record.pdg_id) == old
        pdg_id[rows] = new * np.sign(pdg_id[rows])
    return replace(record, pdg_id=pdg_id)


def escaping(record: Record, invisible: Iterable[int]) -> Record:
    """What the user calls invisible becomes a gravitino, which every detector lets through."""
    return with_codes(record, dict.fromkeys(invisible, GRAVITINO))


@dataclass
class _Chain:
    """What follows from one particle, per particle."""

    table: DecayTable
    open_share: float = 1.0
    open_channels: list[Channel] = field(default_factory=list)
    lost: dict[str, float] = field(default_factory=lambda: defaultdict(float))
    """The share that ends in each flaw."""
    met: dict[int, float] = field(default_factory=lambda: defaultdict(float))


class _Chains(dict[int, _Chain]):
    def __init__(self, tables: DecayTables) -> None:
        self.tables = tables

    def __missing__(self, code: int) -> _Chain:
        table = self.tables.table(code)
        # Stands in while the children are followed, in case one leads back here.
        self[code] = _Chain(table, 0.0, lost={f"particle {code} is among its own descendants": 1.0})
        chain = _Chain(table)
        chain.met[code] = 1.0
        if table.flaw:
            chain.open_share, chain.lost[table.flaw] = 0.0, 1.0
        elif table.channels:
            for channel in table.channels:
                self._follow(code, channel, chain)
            chain.open_share = math.fsum(channel.branching for channel in chain.open_channels)
            chain.open_share = 1.0 if math.isclose(chain.open_share, 1) else chain.open_share
        self[code] = chain
        return chain

    def _follow(self, code: int, channel: Channel, chain: _Chain) -> None:
        share = max(channel.branching, 0.0)
        if chain.table.is_users and (flaw := self.tables.channel_flaw(code, channel)):
            chain.lost[flaw] += share
            return
        children = [self[abs(child)] for child in channel.children] if share else []
        for child in children:
            for flaw, lost in child.lost.items():
                chain.lost[flaw] += share * lost
            for met, count in child.met.items():
                chain.met[met] += share * count
        share *= math.prod(child.open_share for child in children)
        chain.open_channels.append(Channel(channel.children, share))


def plan_decays(
    spectrum: Spectrum, produced: Mapping[FinalState, float], name: object, invisible: Collection[int] = ()
) -> Decays:
    """Refuse the flaws that can reach the result, and leave out the rare chains that end in any other.

    Args:
        spectrum: The user's masses and tables, read leniently.
        produced: How many events the search's data hold of each final state that is still to be decayed.
        name: What messages call the file.
        invisible: Particles that escape undecayed, whatever their tables say.
    """
    chains = _Chains(DecayTables(spectrum, invisible))
    particles = chains.tables.particles
    warnings = [f"{name}: {text}." for text in _judge(chains, produced, name)]
    # Showers make taus and hadrons of their own.
    for code in sorted({abs(code) for code in spectrum.decays if code and not particles.is_new(code)}):
        if code > HIGGS and chains[code].lost:
            raise UserError(f"{name}: {next(iter(chains[code].lost))}.")
        chains[code]
    tables = {
        code: tuple(Channel(each.children, each.branching / chain.open_share) for each in chain.open_channels)
        for code, chain in sorted(chains.items())
        if chain.open_channels and chain.open_share and (chain.table.is_users or chain.open_share < 1)
    }
    new = sorted(filter(particles.is_new, {*chains, *spectrum.masses}))
    clashing = [
        code for code in new if particles.needs_alias(code) and (code in chains or particles.numbers(code))
    ]
    aliases = {code: _FIRST_ALIAS + 100 * index for index, code in enumerate(clashing)}
    blocks = {
        heading: rows for heading, rows in spectrum.blocks.items() if not heading.startswith("QNUMBERS")
    }
    blocks |= {f"QNUMBERS {aliases[c]}": (particles.numbers(c) or QuantumNumbers()).rows() for c in clashing}
    kept = [code for code in new if code in aliases or not particles.needs_alias(code)]
    masses = {code: spectrum.masses.get(code, particles.mass(code)) for code in kept}
    masses |= {code: spectrum.mass(code) for code in (TOP, HIGGS) if spectrum.mass(code)}
    decays = {code: Decay(0.0) for code in kept}
    for code in tables.keys() & kept:
        width = (spectrum.decays.get(code) or Decay(0.0)).width or spectrum.decays[-code].width
        decays[code] = Decay(width, list(tables[code]))
    known = {code: Decay(1.0, list(rows)) for code, rows in tables.items() if code not in decays}
    known = relabelled(Spectrum(decays=known), aliases).decays
    settings = [line for code, decay in known.items() for line in _settings(code, decay.channels)]
    settings += [f"{code}:mayDecay = off" for code in invisible if not particles.is_new(code)]
    return Decays(
        relabelled(Spectrum(masses, decays, [], blocks), aliases),
        ("SLHA:minMassSM = 0", *settings),
        tables,
        {code: chain.open_share for code, chain in chains.items() if chain.open_share < 1},
        aliases,
        tuple(invisible),
        {code: particles.mass(code) for code in new if code in chains},
        tuple(warnings),
    )


def _judge(chains: _Chains, produced: Mapping[FinalState, float], name: object) -> list[str]:
    total = sum(produced.values())
    lost: dict[str, float] = defaultdict(float)
    met: dict[int, float] = defaultdict(float)
    for final_state, events in produced.items():
        here: dict[str, float] = defaultdict(float)
        for chain in (chains[abs(code)] for code in final_state):
            for flaw, share in chain.lost.items():
                here[flaw] += share
            for code, count in chain.met.items():
                met[code] += events * count
        for flaw, share in here.items():
            if share > _MOST_OF_ONE_STATE and events * min(share, 1) > _MOST_EVENTS:
                raise UserError(f"{name}: {flaw}.")
            lost[flaw] += events * min(share, 1)
    ranked = sorted(lost, key=lambda flaw: -lost[flaw])
    if sum(lost.values()) > _NOTABLE * total:
        raise UserError(f"{name}: {ranked[0]}.")
    if not any(math.prod(chains[abs(code)].open_share for code in state) for state in produced):
        raise UserError(f"{name}: every decay chain has a channel that a negative fraction switches off.")
    notable = min(_LEAST_EVENTS, 1e-3 * total)
    notes = [
        chains[code].table.note for code in sorted(met) if met[code] > min(_MOST_EVENTS, _NOTABLE * total)
    ]
    left_out = [
        f"{lost[flaw] / total:.2g} of the events are left out, because {flaw}"
        for flaw in ranked[:5]
        if lost[flaw] > notable
    ]
    return [*filter(None, notes), *left_out]


def _settings(code: int, channels: Iterable[Channel]) -> Iterable[str]:
    """A tau or hadron keeps Pythia's matrix element where Pythia has the channel."""
    elements = {tuple(sorted(channel.children)): mode for channel, mode in pythia_channels(code)}
    orders = {tuple(sorted(channel.children)): channel.children for channel, _ in pythia_channels(code)}
    for index, channel in enumerate(each for each in channels if each.branching):
        key, children, mode = tuple(sorted(channel.children)), channel.children, _FIXED_BRANCHING
        if code == TAU or code > HIGGS:
            mode = elements.get(key, 0)
        # Pythia's angular correlations expect the children in its own order.
        listed = " ".join(map(str, orders.get(key, children)))
        yield f"{code}:{'addChannel' if index else 'oneChannel'} = 1 {channel.branching!r} {mode} {listed}"
