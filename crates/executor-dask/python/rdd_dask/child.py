"""The driver's program as a process on a Dask worker."""

import asyncio
import os
import signal
import socket
import sys
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path

from distributed.utils import wait_for

from .streams import Frames

# Set to the parent's id, so that programs which a task starts do not take it for theirs.
WORKER_MARK = "RDD_DASK_PARENT"
LAST_WORDS_BYTES = 2000
# With this status the system's loader reports a missing library.
NOT_LOADABLE = 127

SAME_SYSTEM = (
    "The driver's binary runs on the workers, so they need its operating system, processor and shared "
    "libraries, and a local directory that allows programs"
)
MISSING_CALL = "Call `rdd_engine::dask::serve_if_worker()` at the top of `main`"


class StartFailure(Exception):
    """Its message follows the worker's address."""


class Child:
    def __init__(self, process: Process, frames: Frames) -> None:
        self.process = process
        self.frames = frames
        self.last_words = b""
        self.logging = asyncio.ensure_future(self.log())

    @classmethod
    async def spawn(cls, binary: Path, arguments: list[str], folder: Path) -> "Child":
        ours, theirs = socket.socketpair()
        with theirs:
            try:
                process = await asyncio.create_subprocess_exec(
                    binary,
                    *arguments,
                    stdin=theirs.fileno(),
                    stderr=PIPE,
                    cwd=folder,
                    env=os.environ | {WORKER_MARK: str(os.getpid())},
                    start_new_session=True,
                )
            except OSError as error:
                ours.close()
                raise StartFailure(f"cannot run this program: {error.strerror}. {SAME_SYSTEM}") from None
        return cls(process, Frames(ours))

    async def wait_until_ready(self, timeout: float) -> None:
        try:
            await wait_for(self.frames.receive(), timeout)
            return
        except asyncio.TimeoutError:  # noqa: UP041 (another class in Python 3.10)
            ending = f"it did not report within {timeout:g} s"
        except ConnectionError:
            ending = await self.ending()
        status = self.process.returncode or 0
        if status == NOT_LOADABLE or status < 0:
            raise StartFailure(f"cannot run this program: {ending}. {SAME_SYSTEM}")
        raise StartFailure(f"ran this program, but it did not become a worker: {ending}. {MISSING_CALL}")

    async def log(self) -> None:
        """Pass the process's errors on to the worker's log."""
        assert self.process.stderr is not None
        while text := await self.process.stderr.read(LAST_WORDS_BYTES):
            self.last_words = (self.last_words + text)[-LAST_WORDS_BYTES:]
            print(text.decode(errors="replace"), end="", file=sys.stderr, flush=True)

    async def ending(self) -> str:
        """How the process has ended, once its sockets have."""
        with suppress(asyncio.TimeoutError):
            await wait_for(asyncio.gather(self.process.wait(), asyncio.shield(self.logging)), 2)
        status, words = self.process.returncode, self.last_words.decode(errors="replace").strip()
        if status is None:
            how = "its process has closed its sockets"
        elif status < 0:
            how = f"its process got signal {-status} ({signal.strsignal(-status)})"
        else:
            how = f"its process exited with status {status}"
        return f'{how}, saying "{words}"' if words else how

    async def kill(self) -> None:
        """End the process, and those that its tasks have started."""
        with suppress(OSError):
            os.killpg(self.process.pid, signal.SIGKILL)
        with suppress(asyncio.TimeoutError):
            await wait_for(self.process.wait(), 2)
        self.logging.cancel()
        self.frames.socket.close()
