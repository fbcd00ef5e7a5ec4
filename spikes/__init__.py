"""Spike codes and spiking networks. docs/spikes.md defines them.

>>> code = fit("sf", signal)
>>> rebuilt = code.decode(code.encode(signal), first=signal[0])
"""

from hopfkit.spikes.anomaly import AnomalyDetector
from hopfkit.spikes.codes import CODES, fit, make
from hopfkit.spikes.codes.base import Code, Stream
from hopfkit.spikes.events import Events
from hopfkit.spikes.rank_readout import RankReadout

__all__ = ["CODES", "AnomalyDetector", "Code", "Events", "RankReadout", "Stream", "fit", "make"]
