"""Runs in a Dask worker. Connects a driver's process there to that driver and to its peers."""

import asyncio
import itertools
import shutil
import tempfile
from contextlib import AsyncExitStack, suppress
from pathlib import Path
from typing import Any

from distributed import Worker
from distributed.comm.core import Comm
from distributed.protocol.serialize import to_serialize
from distributed.system import MEMORY_LIMIT
from distributed.utils import wait_for

from .child import Child, StartFailure
from .streams import Farewell, Frames, Head, describe, read, splice, stop, write

ATTACH, CALL = f"{__package__}_attach", f"{__package__}_call"
# Dask's way to send a buffer in place costs more than copying one of this size.
COPIED_BYTES = 128 << 10


class Calls:
    """Carries one process's requests to its peers, and theirs to it. Both are opaque here."""

    def __init__(self, dask_worker: Worker, frames: Frames, session: str, timeout: float) -> None:
        self.dask_worker = dask_worker
        self.frames = frames
        self.session = session
        self.timeout = timeout
        self.ids = itertools.count()
        self.unanswered: dict[int, asyncio.Future[memoryview]] = {}
        self.outgoing: set[asyncio.Task[None]] = set()

    async def run(self) -> None:
        try:
            while True:
                head, body = await self.frames.receive()
                if head["op"] == "call":
                    task = asyncio.ensure_future(self.call_peer(head, bytes(body)))
                    self.outgoing.add(task)
                    task.add_done_callback(self.outgoing.discard)
                elif not (answer := self.unanswered.pop(head["call"])).done():
                    answer.set_result(body)
        finally:
            for answer in self.unanswered.values():
                if not answer.done():
                    answer.set_result(memoryview(b""))
            await stop(list(self.outgoing))

    async def call_peer(self, head: Head, request: bytes) -> None:
        peer = head["peer"]
        try:
            call = getattr(self.dask_worker.rpc(peer["address"]), CALL)
            answer = await wait_for(
                call(session=self.session, worker=peer["id"], request=request), self.timeout
            )
            if answer is None:
                raise ConnectionError("its process has ended")
            outcome = {"op": "answered"}
        except Exception as error:  # noqa: BLE001
            outcome, answer = {"op": "failed", "reason": describe(error)}, b""
        with suppress(OSError):
            await self.frames.send({"call": head["call"], **outcome}, answer)

    async def answer(self, request: bytes) -> memoryview:
        """What the process answers, or nothing if it has ended."""
        call = next(self.ids)
        answer = self.unanswered[call] = asyncio.Future[memoryview]()
        with suppress(OSError):
            await self.frames.send({"op": "called", "call": call}, request)
            return await answer
        return memoryview(b"")


class Relay:
    """Two handlers on the worker's own port. A process lasts as long as its driver's connection."""

    def __init__(self, dask_worker: Worker) -> None:
        self.dask_worker = dask_worker
        self.processes: dict[tuple[str, int], Calls] = {}

    async def attach(self, comm: Comm, **launch: Any) -> None:
        with suppress(OSError):
            try:
                async with AsyncExitStack() as cleanup:
                    await self.host(comm, cleanup, **launch)
            except (StartFailure, Farewell) as ending:
                await write(comm, str(ending))
        await comm.close()

    async def host(
        self,
        comm: Comm,
        cleanup: AsyncExitStack,
        *,
        session: str,
        worker: int,
        arguments: list[str],
        folder: str,
        timeout: float,
    ) -> None:
        binary = await self.receive_binary(comm, cleanup)
        scratch = binary.parent
        # Relative paths mean what they do to the driver, wherever its folder is visible.
        child = await Child.spawn(binary, arguments, Path(folder) if Path(folder).is_dir() else scratch)
        cleanup.push_async_callback(child.kill)
        await child.wait_until_ready(timeout)
        welcome = {"op": "welcome", "worker": worker, "scratch": str(scratch), "timeout": timeout}
        link = cleanup.enter_context(await child.frames.send_link(welcome))

        calls = self.processes[session, worker] = Calls(self.dask_worker, child.frames, session, timeout)
        cleanup.push_async_callback(stop, [asyncio.ensure_future(calls.run())])
        cleanup.callback(self.processes.pop, (session, worker))
        memory = self.dask_worker.memory_manager.memory_limit or MEMORY_LIMIT
        await write(comm, {"threads": self.dask_worker.state.nthreads, "memory": memory})
        await splice(link, comm, child.ending, None)

    async def receive_binary(self, comm: Comm, cleanup: AsyncExitStack) -> Path:
        """Write the program to a new folder, which only this user can read."""
        parent, failure = self.dask_worker.local_directory, None
        try:
            scratch = tempfile.mkdtemp(prefix="rdd-", dir=parent)
            cleanup.push_async_callback(asyncio.to_thread, shutil.rmtree, scratch, ignore_errors=True)
            binary = Path(scratch, "rdd-worker").absolute()
            binary.touch(0o700)
        except OSError as error:
            failure = error
        # The driver reads no answer before it has sent the last chunk.
        while chunk := await read(comm, None):
            try:
                if failure is None:
                    with binary.open("ab") as file:
                        file.write(chunk)
            except OSError as error:
                failure = error
        if failure is not None:
            raise StartFailure(f"cannot store this program in {parent}: {failure.strerror}")
        return binary

    async def call(self, session: str, worker: int, request: bytes) -> Any:
        calls = self.processes.get((session, worker))
        answer = calls and await calls.answer(request)
        if not answer:
            return None
        return bytes(answer) if len(answer) < COPIED_BYTES else to_serialize(answer)


def install(dask_worker: Worker) -> str:
    """Add the handlers unless they are there, and return the name of the one that drivers call."""
    if ATTACH not in dask_worker.handlers:
        relay = Relay(dask_worker)
        dask_worker.handlers.update({ATTACH: relay.attach, CALL: relay.call})
    return ATTACH
