"""The layout of the analyses' results, which are plain dicts. Times are nanoseconds."""

from typing import Literal, TypedDict


class IdleTotal(TypedDict):
    cause: Literal["queue", "copy", "host", "launch", "tracer", "unknown", "compute_units"]
    duration_ns: int


class PathTotal(TypedDict):
    kind: Literal["kernel", "copy", "host", "launch", "queue", "sync", "tracer", "unknown", "fill"]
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
    evidence: Literal["observed", "inferred", "deduced"]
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
    subject: str


class KernelMix(TypedDict):
    """The kernels of a phase. Short ones take under 10 µs."""

    count: int
    duration_ns: int
    short_count: int
    short_ns: int
    graphs: int
    graph_launches: int
    graph_ns: int


class PhaseOverview(TypedDict):
    """One part of a run. Only a phase that `matters` has waits and advice."""

    name: str
    is_one_time: bool
    matters: bool
    steps: int
    period_ns: int | None
    time: Breakdown
    between_steps_ns: int
    kernels: KernelMix
    waits: list[WaitTotal]
    advice: list[Advice]


class Problem(TypedDict):
    """One kind of damage. A severe one keeps the run from being compared with another."""

    guid: str
    file: str
    kind: str
    count: int
    message: str
    is_severe: bool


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
    fill_overlap: Overlap
    phases: list[PhaseOverview]
    steps: StepTimes | None
    waits: list[WaitTotal]
    advice: list[Advice]
    notices: list[str]
    problems: list[Problem]
    hang: str | None


class RuleMatch(TypedDict):
    pattern: str
    factor: float
    matched: int
    duration_ns: int


class Prediction(TypedDict):
    """The truth should lie between `predicted_low_ns` and `predicted_high_ns`."""

    guid: str
    rank: str | None
    measured_ns: int
    replayed_ns: int
    predicted_ns: int
    predicted_low_ns: int
    predicted_high_ns: int


class Uncertainty(TypedDict):
    """Something that could make the run shorter or longer than predicted."""

    cause: Literal["competition", "unlinked_waits", "unknown_gaps", "noise"]
    description: str
    below_ns: int
    above_ns: int


class StepPrediction(TypedDict):
    """The period of one phase's steps, before and after."""

    phase: str
    steps: int
    measured_ns: int
    predicted_ns: int


class WhatIf(TypedDict):
    """The times are those of the longest recording. `bound_by` is the new critical path."""

    measured_ns: int
    replayed_ns: int
    predicted_ns: int
    predicted_low_ns: int
    predicted_high_ns: int
    speedup: float
    uncertainties: list[Uncertainty]
    steps: list[StepPrediction]
    bound_by: list[PathTotal]
    host_rules: list[RuleMatch]
    applied: list[str]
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
