"""The layout of the analyses' results, which are plain dicts. Times are nanoseconds."""

from typing import Literal, TypedDict


class IdleTotal(TypedDict):
    cause: Literal["queue", "copy", "host", "launch", "tracer", "unknown"]
    duration_ns: int


class PathTotal(TypedDict):
    kind: Literal["kernel", "copy", "host", "launch", "queue", "sync", "tracer", "unknown"]
    name: str
    count: int
    duration_ns: int


class Breakdown(TypedDict):
    """A stretch of time. Busy and `idle` add up to it, and so does the critical `path`."""

    start: int
    end: int
    elapsed_ns: int
    gpu_busy_ns: int
    idle: list[IdleTotal]
    path: list[PathTotal]


class GpuUse(TypedDict):
    index: int
    busy_ns: int


class Overlap(TypedDict):
    """How much of some work ran behind compute kernels."""

    busy_ns: int
    hidden_ns: int


class StepTimes(TypedDict):
    name: str
    count: int
    median_ns: int
    min_ns: int
    max_ns: int
    period_ns: int
    is_marked: bool


class WaitTotal(TypedDict):
    """All the waits of one waiter for one producer."""

    kind: Literal["event", "barrier", "host_sync"]
    evidence: Literal["observed", "inferred"]
    waiter: str
    producer: str
    source_queue_id: int | None
    queue_id: int | None
    count: int
    stall_ns: int
    max_stall_ns: int
    critical_ns: int


class Advice(TypedDict):
    kind: str
    at_stake_ns: int
    finding: str
    action: str


class Overview(TypedDict):
    """One recording. `active` runs from its first GPU work to its last."""

    guid: str
    command: str | None
    rank: str | None
    hostname: str | None
    elapsed_ns: int
    startup_ns: int
    shutdown_ns: int
    kernels: int
    copies: int
    calls: int
    queues: int
    streams: int
    active: Breakdown
    gpus: list[GpuUse]
    copy_overlap: Overlap
    collective_overlap: Overlap
    steps: StepTimes | None
    waits: list[WaitTotal]
    advice: list[Advice]
    notices: list[str]


class RuleMatch(TypedDict):
    pattern: str
    factor: float
    matched: int
    duration_ns: int


class Prediction(TypedDict):
    """`replayed_ns` is the model's time with nothing changed, to hold against `measured_ns`."""

    guid: str
    rank: str | None
    measured_ns: int
    replayed_ns: int
    predicted_ns: int


class WhatIf(TypedDict):
    """The times are those of the longest recording."""

    measured_ns: int
    replayed_ns: int
    predicted_ns: int
    speedup: float
    rules: list[RuleMatch]
    recordings: list[Prediction]
    notices: list[str]


class Rank(TypedDict):
    guid: str
    rank: str | None
    hostname: str | None
    pid: int | None
    gpu: int | None
    elapsed_ns: int
    steps: int
    step_ns: int | None
    busy_ns: int
    compute_ns: int
    collectives: int
    unmatched: int
    collective_ns: int
    waiting_ns: int
    last_arrivals: int
    caused_wait_ns: int
    late_end_ns: int
    critical_ns: int
    clock_offset_ns: int | None
    clock_error_ns: int | None
    clock_drift_ppb: int | None


class TimeSplit(TypedDict):
    compute_ns: int
    transfer_ns: int
    waiting_ns: int
    bubble_ns: int
    idle_ns: int


class Culprit(TypedDict):
    kind: Literal["kernel", "host"]
    name: str
    duration_ns: int
    peer_duration_ns: int


class Lateness(TypedDict):
    excess_ns: int
    peers: int
    causes: list[Culprit]
    saving_ns: int
    also_slow: list[int]


class Ranks(TypedDict):
    """`straggler` is the place in `ranks` of the one that the others wait for."""

    ranks: list[Rank]
    elapsed_ns: int
    step: TimeSplit
    matched_collectives: int
    matched_by: list[Literal["communicator", "process_group", "timing", "order"]]
    straggler: int | None
    lateness: Lateness | None
    notices: list[str]
