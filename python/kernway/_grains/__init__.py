"""Virtual actors whose state lives on a device."""

from .answer import Answer
from .cluster import Cluster
from .codecs import Value
from .grain_type import GrainType
from .grains import Grains, GrainStatistics, Snapshot, snapshots
from .migration import Migration
from .silo import GrainFailure, Producer, SequenceNumber, Silo, Stamp
from .value_type import ValueType

__all__ = [
    "Answer",
    "Cluster",
    "GrainFailure",
    "GrainStatistics",
    "GrainType",
    "Grains",
    "Migration",
    "Producer",
    "SequenceNumber",
    "Silo",
    "Snapshot",
    "Stamp",
    "Value",
    "ValueType",
    "snapshots",
]
