"""The figures of a job."""

from dataclasses import dataclass
from typing import Any, NamedTuple


class Traffic(NamedTuple):
    """The arrays that crossed the link in one direction."""

    values: int
    useful_bits: int  # each value at the width of its type
    bytes: int  # payloads, scales and offsets


class Cycles(NamedTuple):
    """What a hardware device's counters saw."""

    total: int
    input_end: int
    output_start: int
    input_starved: int
    input_blocked: int
    output_starved: int
    output_blocked: int


@dataclass(frozen=True)
class JobStats:
    sent: Traffic
    received: Traffic
    chunks: int
    seconds: float | None  # measured; None in simulation
    cycles: Cycles | None  # these two are None on the cpu and cuda devices
    bus_bits: int | None

    @property
    def goodput(self) -> float | None:
        """The useful bits that were sent, per second of the whole job."""
        return self.sent.useful_bits / self.seconds if self.seconds else None


@dataclass(frozen=True)
class RoundTrip(JobStats):
    container_bytes: int  # what was sent, with each narrow value in 32 or 64 bits
    dropped_bytes: int  # of unknown fields, which hardware does not return

    @property
    def gain(self) -> float:
        return self.container_bytes / self.sent.bytes if self.sent.bytes else 1.0


def job_stats(figures: dict[str, Any], simulated: bool) -> JobStats:
    return JobStats(
        sent=Traffic(*figures["sent"]),
        received=Traffic(*figures["received"]),
        chunks=figures["chunks"],
        seconds=None if simulated else figures["seconds"],
        cycles=Cycles(*figures["cycles"]) if figures["bus_bits"] else None,
        bus_bits=figures["bus_bits"] or None,
    )


def round_trip(figures: dict[str, Any], simulated: bool) -> RoundTrip:
    return RoundTrip(
        **vars(job_stats(figures, simulated)),
        container_bytes=figures["container_bytes"],
        dropped_bytes=figures["dropped_bytes"],
    )
