"""Limits from a published HistFactory workspace, whose channels are mapped to a search's regions."""

import hashlib
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np

from testbeam.errors import UserError
from testbeam.formats.histfactory import Channel, Workspace, read_workspace
from testbeam.recast.fits.asymptotics import StrengthLimits, strength_limits
from testbeam.recast.fits.histfactory import HistFactoryBackground
from testbeam.recast.fits.profile import Data, Floats, Profile

Bin = tuple[str, int]
"""A region's name, and the index of one of its bins."""

_ONE_BIN = re.compile(r"(.*)\[(\d+)\]")
# Derivatives are held as a matrix of the samples' bins by the parameters.
MAX_MATRIX = 10_000_000


class WorkspaceLikelihood:
    """A workspace's backgrounds and data, with our signal in the channels that are mapped.

    Args:
        path: the JSON file. Its first measurement is used, and any signal in it is left out.
        channels: for each channel that holds signal, the regions that fill its bins, in order. `SR[0]`
            is the first bin of the region SR, and `SR` all of them. The other channels hold no signal.
        sizes: the number of bins of each of the search's regions.
        drop: channels that take no part in the fit, such as validation regions.
    """

    def __init__(
        self,
        path: Path,
        channels: Mapping[str, Sequence[str]],
        sizes: Mapping[str, int],
        drop: Sequence[str] = (),
    ) -> None:
        workspace = load_workspace(path)
        names = [channel.name for channel in workspace.channels]
        if unknown := [name for name in (*channels, *drop) if name not in names]:
            raise UserError(f"{path}: has no channel {unknown[0]}. Its channels are {', '.join(names)}.")
        if not channels or set(channels) & set(drop):
            raise UserError(f"{path}: map some channel that is not dropped: {', '.join(names)}.")
        self.digest = hashlib.sha256(path.read_bytes() + repr((channels, drop)).encode()).hexdigest()
        config = workspace.measurements[0].config
        kept = [_without_signal(each, config.poi) for each in workspace.channels if each.name not in drop]
        self.bins: list[Bin] = []
        """The search's bins that the likelihood uses, in the order of a signal."""
        self._places: list[int] = []
        first = 0
        for channel in kept:
            if channel.name in channels:
                bins = [each for entry in channels[channel.name] for each in _bins(entry, sizes)]
                if len(bins) != channel.size:
                    raise UserError(
                        f"{path}: {channel.name} has {channel.size} bins, and its regions have {len(bins)}."
                    )
                self.bins += bins
                self._places += range(first, first + channel.size)
            first += channel.size
        if len(set(self.bins)) < len(self.bins):
            raise UserError(f"{path}: one bin fills two of its channels' bins, which would count it twice.")
        self._background = HistFactoryBackground(kept, config.parameters)
        cells = sum(len(channel.samples) * channel.size for channel in kept)
        if cells * len(self._background.nuisances.start) > MAX_MATRIX:
            raise UserError(
                f"{path}: its samples' bins times its parameters exceed {MAX_MATRIX:,}, the limit."
            )
        observed = [workspace.observed[channel.name] for channel in kept]
        self._observed = np.concatenate([*observed, self._background.auxiliary_counts])

    def upper_limits(self, signal: Floats, signal_uncertainty: float = 0.0) -> StrengthLimits:
        """The limits on the factor that multiplies `signal`, which has one number for each of `bins`."""
        everywhere = np.zeros(len(self._observed))
        everywhere[self._places] = signal
        limits = strength_limits(self._background, self._observed, everywhere, signal_uncertainty)
        shares = limits.observed_shares[self._places], limits.expected_shares[self._places]
        return StrengthLimits(limits.observed, limits.expected_band, limits.cls, *shares)

    def table(self) -> tuple[Floats, Floats, Floats]:
        """The observed count, background and its error in each of `bins`, as fitted in the other channels."""
        profile = Profile(self._background, np.zeros(len(self._observed)), 0)
        blind = np.ones(len(self._observed))
        blind[self._places] = 0
        data = Data(self._observed, profile.centre, blind)
        rates, errors = profile.prediction(data, profile.fit(data, profile.start, 0))
        return self._observed[self._places], rates[self._places], errors[self._places]


def load_workspace(path: Path) -> Workspace:
    """A scan reads the same file for every point, so it is kept until it changes."""
    status = path.stat() if path.is_file() else None
    return _cached(path.resolve(), (status.st_mtime_ns, status.st_size)) if status else read_workspace(path)


@lru_cache(maxsize=16)
def _cached(path: Path, version: tuple[int, int]) -> Workspace:
    return read_workspace(path)


def _without_signal(channel: Channel, poi: str) -> Channel:
    samples = [each for each in channel.samples if all(modifier.name != poi for modifier in each.modifiers)]
    if not samples:
        raise UserError(f"The workspace's channel {channel.name} has no background.")
    return channel.model_copy(update={"samples": samples})


def _bins(entry: str, sizes: Mapping[str, int]) -> list[Bin]:
    if entry in sizes:
        return [(entry, index) for index in range(sizes[entry])]
    match = _ONE_BIN.fullmatch(entry)
    if match and int(match[2]) < sizes.get(match[1], 0):
        return [(match[1], int(match[2]))]
    regions = ", ".join(name if size == 1 else f"{name}[0] to [{size - 1}]" for name, size in sizes.items())
    raise UserError(f"'{entry}' is not a region or a bin of the search, which has {regions}.")
