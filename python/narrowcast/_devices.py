"""Devices, accelerators and jobs."""

import atexit
import os
import queue
import threading
import weakref
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future
from contextvars import ContextVar
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, NamedTuple, Self

from narrowcast._core import PackedArray, Schema, _OpenDevice, _Task
from narrowcast._errors import Error
from narrowcast._files import path_bytes
from narrowcast._stats import JobStats, RoundTrip, job_stats, round_trip
from narrowcast._types import Fields, Path

_BUS_WIDTHS = (32, 64, 128, 256, 512, 1024)
_in_kernel = ContextVar("in_kernel", default=False)


class Chunk(dict[str, Any]):
    """The input's fields as one call of a kernel sees them, with its part of each array."""

    index: int = 0  # outputs are joined in this order
    first_row: int = 0  # on the first axis of the arrays that are cut


@dataclass(frozen=True)
class Accelerator:
    """What a job computes: a function for the cpu device, a model for rtl, or what a card holds."""

    schema: Schema
    input: str
    output: str | None = None
    _: KW_ONLY
    cpu: Callable[[Chunk], Fields | None] | None = None
    cut: Literal["none", "rows", "each_array"] = "none"
    uncut: Sequence[str] = ()
    rtl_model: Path | None = None
    stall_cycles: int | None = None

    def __post_init__(self) -> None:
        if not isinstance(self.schema, Schema):
            raise TypeError(f"schema must be a Schema, not {type(self.schema).__name__}")
        if isinstance(self.uncut, str):
            raise TypeError(f"uncut must be a list of paths, such as [{self.uncut!r}]")

    @property
    def _model_path(self) -> bytes:
        return b"" if self.rtl_model is None else os.path.abspath(path_bytes(self.rtl_model))

    def _call(self, fields: dict[str, Any], index: int, first_row: int) -> Fields | None:
        assert self.cpu is not None
        chunk = Chunk(fields)
        chunk.index, chunk.first_row = index, first_row
        outside = _in_kernel.set(True)
        try:
            return self.cpu(chunk)
        finally:
            _in_kernel.reset(outside)


class _Settings(NamedTuple):
    timeout: float | None
    threads: int | None
    chunk_values: int | None
    trace: bytes


class Job(Future[dict[str, Any]]):
    """A future of the output's fields, which also works with asyncio.wrap_future."""

    def __init__(self, task: _Task, simulated: bool, bus_bits: int) -> None:
        super().__init__()
        self._task: _Task | None = task
        self._simulated = simulated
        self._bus_bits = bus_bits
        self._figures: dict[str, Any] = {}

    def cancel(self) -> bool:
        """Whether the job will never start. One that has started stops early, and fails."""
        task = self._task
        if task is not None:
            task.cancel()
        return super().cancel()

    def stats(self, timeout: float | None = None) -> JobStats:
        """Waits, and raises what result() would."""
        self.result(timeout)
        return job_stats(self._figures, self._simulated)

    def _execute(self, device: _OpenDevice) -> None:
        task = self._task
        assert task is not None
        try:
            if not self.set_running_or_notify_cancel():
                return
            output = task.run(device, self._bus_bits)
            self._figures = task.figures()
        except BaseException as error:  # noqa: BLE001  (result() raises it)
            self.set_exception(error)
        else:
            self.set_result(output)
        finally:
            self._task = task = None  # which lets go of the caller's arrays

    def _await(self) -> dict[str, Any]:
        try:
            return self.result()
        except BaseException:  # such as Ctrl-C
            self.cancel()
            raise


class _Worker(threading.Thread):
    """Owns a device and does all the waiting on it, so that other threads wait only on futures."""

    def __init__(self, device: _OpenDevice) -> None:
        super().__init__(name="narrowcast device", daemon=True)
        self.device = device
        self.jobs: queue.SimpleQueue[Job | None] = queue.SimpleQueue()
        self.unfinished: weakref.WeakSet[Job] = weakref.WeakSet()

    def run(self) -> None:
        while (job := self.jobs.get()) is not None:
            job._execute(self.device)
            del job
        self.device.close()

    def cancel_all(self) -> None:
        for job in list(self.unfinished):
            job.cancel()


@atexit.register
def _stop_workers() -> None:
    """No kernel may still run when the interpreter goes."""
    workers = [thread for thread in threading.enumerate() if isinstance(thread, _Worker)]
    for worker in workers:
        worker.cancel_all()
        worker.jobs.put(None)
    for worker in workers:
        worker.join()


class Device:
    """Runs jobs, one after another: "cpu", "cuda[:N]", "rtl", "ocaccel[:PATH]" or "xrt:FILE"."""

    def __init__(self, name: str = "cpu") -> None:
        device = _OpenDevice(name)
        self.description = device.description()
        self._worker = _Worker(device)
        self._lock = threading.Lock()
        self._process = os.getpid()
        self._stop = weakref.finalize(self, self._worker.jobs.put, None)
        self._worker.start()

    def submit(
        self,
        accelerator: Accelerator,
        fields: Fields,
        *,
        packed: bool = False,
        timeout: float | None = None,
        threads: int | None = None,
        chunk_values: int | None = None,
        trace: Path = "",
    ) -> Job:
        """Returns at once. The arrays are not copied, so leave them alone until the job is over.

        `timeout` counts seconds from the job's start. `trace` is a VCD file for rtl to write.
        """
        task = self._new_task(_Settings(timeout, threads, chunk_values, path_bytes(trace)))
        task.set_job(accelerator, fields, packed)
        return self._start(task)

    def run(
        self,
        accelerator: Accelerator,
        fields: Fields,
        *,
        packed: bool = False,
        timeout: float | None = None,
        threads: int | None = None,
        chunk_values: int | None = None,
        trace: Path = "",
    ) -> dict[str, Any]:
        """Submits a job and returns its output's fields. Ctrl-C cancels it."""
        self._check_may_wait()
        return self.submit(
            accelerator,
            fields,
            packed=packed,
            timeout=timeout,
            threads=threads,
            chunk_values=chunk_values,
            trace=trace,
        )._await()

    def send(
        self,
        data: PackedArray | Fields,
        schema: Schema | None = None,
        type: str | None = None,
        *,
        timeout: float | None = None,
        threads: int | None = None,
        bus_bits: int = _BUS_WIDTHS[-1],
        trace: Path = "",
    ) -> RoundTrip:
        """Takes data through the device's decoder and encoder, and checks that it came back equal.

        `data` is a PackedArray, a dict of them, or with `schema` and `type` a message's fields.
        `bus_bits` is the width of rtl's bus.
        """
        self._check_may_wait()
        if bus_bits not in _BUS_WIDTHS:
            raise Error(f"bus_bits must be a power of two from 32 to 1024, not {bus_bits}")
        task = self._new_task(_Settings(timeout, threads, None, path_bytes(trace)))
        if schema is not None or type is not None:
            if not isinstance(schema, Schema) or type is None:
                raise TypeError("a message needs both a Schema and a type")
            task.set_message(schema, type, data)
        else:
            for name, array in (data if isinstance(data, Mapping) else {"data": data}).items():
                if not isinstance(array, PackedArray):
                    raise TypeError(f"{name} is no PackedArray; pack it, or give a schema and type")
                task.add_array(str(name), array)
        job = self._start(task, bus_bits)
        job._await()
        return round_trip(job._figures, job._simulated)

    def close(self) -> None:
        """Waits for the jobs that were submitted, and for kernels that ran on past a timeout."""
        self._check_may_wait()
        with self._lock:
            self._stop()
        self._worker.join()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        if error is None:
            return self.close()
        self._worker.cancel_all()
        with self._lock:
            self._stop()

    def __repr__(self) -> str:
        return f"<narrowcast.Device {self.description}>"

    def _check_may_wait(self) -> None:
        self._check_caller()
        if threading.current_thread() is self._worker:
            raise Error("a job's callback cannot wait for its own Device; it may call submit")

    def _check_caller(self) -> None:
        if os.getpid() != self._process:
            raise Error("the Device was opened before a fork; open another in this process")
        if _in_kernel.get():
            raise Error("a kernel cannot use a Device, since it could wait for itself")

    def _new_task(self, settings: _Settings) -> _Task:
        if settings.trace and not self._worker.device.is_simulated:
            raise Error("only the rtl device writes a trace")
        return _Task(settings)

    def _start(self, task: _Task, bus_bits: int = 0) -> Job:
        self._check_caller()
        job = Job(task, self._worker.device.is_simulated, bus_bits)
        with self._lock:
            if not self._stop.alive:
                raise Error("the Device is closed")
            self._worker.unfinished.add(job)
            self._worker.jobs.put(job)
        return job
