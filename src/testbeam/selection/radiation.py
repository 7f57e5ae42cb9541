"""CMS's weights for initial-state radiation (`radiation.toml`), for an analysis's `reweight`."""

import tomllib
from importlib.resources import files

import numpy as np

from testbeam.events.schema import Events, Floats, Ints


def isr_jet_weights(events: Events) -> Floats:
    """By the number of radiated jets, for strong production; 1 otherwise.

    Args:
        events: What `reweight` is given.

    Returns:
        A weight for each event.

    Examples:
        >>> events = Events(np.ones(2), strong=np.array([True, False]), isr_jets=np.array([2, 2]))
        >>> isr_jet_weights(events).tolist()
        [0.821, 1.0]
    """
    return np.where(events.strong, _look_up("jets", events.isr_jets), 1.0)


def isr_pt_weights(events: Events) -> Floats:
    """By the pT of the produced pair, for electroweak production; 1 otherwise.

    Args:
        events: What `reweight` is given.

    Returns:
        A weight for each event.

    Examples:
        >>> events = Events(np.ones(2), strong=np.array([True, False]), pair_pt=np.array([120.0, 120.0]))
        >>> isr_pt_weights(events).tolist()
        [1.0, 1.179]
    """
    return np.where(events.strong, 1.0, _look_up("pt", events.pair_pt))


def _look_up(name: str, values: Floats | Ints) -> Floats:
    table = tomllib.loads(files(__package__).joinpath("radiation.toml").read_text(encoding="utf-8"))[name]
    return np.array(table["weights"])[np.digitize(values, table["edges"]) - 1]
