"""What this process counts for Prometheus."""

from prometheus_client import Counter, Gauge, Histogram, disable_created_metrics

from app.core.task import Done

disable_created_metrics()  # type: ignore[no-untyped-call]

_SECONDS = (0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 900, 3600, 14400)

REQUESTS = Counter("saidwhen_requests", "Requests answered.", ["method", "route", "status"])
REQUEST_SECONDS = Histogram(
    "saidwhen_request_seconds", "From first byte in to last byte out.", ["route"], buckets=_SECONDS
)
IN_FLIGHT = Gauge("saidwhen_requests_in_flight", "Direct requests arriving, queued or running.")
LIVE_SESSIONS = Gauge("saidwhen_live_sessions", "Live sessions that are open.")
LIVE_SECONDS = Counter("saidwhen_live_audio_seconds", "Live audio that has been heard.")
JOBS = Gauge("saidwhen_jobs", "Jobs not yet ended, in the whole database.", ["status"])
JOBS_ENDED = Counter("saidwhen_jobs_ended", "Jobs that this process ended.", ["status"])
JOB_WAIT = Histogram(
    "saidwhen_job_wait_seconds", "From a job's arrival to its first start.", buckets=_SECONDS
)
_AUDIO = Counter("saidwhen_audio_seconds", "Length of the recordings finished.", ["model"])
_STAGES = Counter("saidwhen_stage_seconds", "Time spent in each stage.", ["model", "stage"])
_QUEUE_WAIT = Histogram(
    "saidwhen_queue_wait_seconds", "A recording's wait for the model.", ["model"], buckets=_SECONDS
)
_BATCH_SIZE = Histogram(
    "saidwhen_batch_size",
    "For each window, how many were in its batch.",
    ["model"],
    buckets=(1, 2, 4, 8, 16, 32, 64),
)


def record_task(done: Done) -> None:
    model, times = done.transcript.model, done.times
    _AUDIO.labels(model).inc(done.transcript.duration)
    _QUEUE_WAIT.labels(model).observe(times.seconds.get("queue", 0))
    for stage, seconds in times.seconds.items():
        _STAGES.labels(model, stage).inc(max(seconds, 0))
    for size in times.batch_sizes:
        _BATCH_SIZE.labels(model).observe(size)
