"""Moves bytes between the sockets of a Rust process and Dask's connections."""

import asyncio
import json
import re
import socket
import struct
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Any, NoReturn

from distributed.comm.core import Comm
from distributed.utils import wait_for

CHUNK_BYTES = 256 << 10
# The lengths of a frame's JSON head and of its body, as in src/frames.rs.
LENGTHS = struct.Struct("<IQ")

Head = dict[str, Any]


class Frames:
    """A socket to a Rust process."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self.socket = connection
        self.sending = asyncio.Lock()

    async def send(self, head: Head, body: bytes | memoryview = b"") -> None:
        loop = asyncio.get_running_loop()
        async with self.sending:
            await loop.sock_sendall(self.socket, self.start(head, len(body)))
            if body:
                await loop.sock_sendall(self.socket, body)

    async def send_link(self, head: Head) -> socket.socket:
        """Send one end of a new pair of sockets with `head`, and return the other."""
        ours, theirs = socket.socketpair()
        start = self.start(head, 0)
        with theirs:
            async with self.sending:
                sent = socket.send_fds(self.socket, [start], [theirs.fileno()])
                await asyncio.get_running_loop().sock_sendall(self.socket, start[sent:])
        ours.setblocking(False)
        return ours

    async def receive(self) -> tuple[Head, memoryview]:
        head_bytes, body_bytes = LENGTHS.unpack(await self.read(LENGTHS.size))
        frame = await self.read(head_bytes + body_bytes)
        return json.loads(bytes(frame[:head_bytes])), frame[head_bytes:]

    async def read(self, count: int) -> memoryview:
        rest = whole = memoryview(bytearray(count))
        while rest:
            received = await asyncio.get_running_loop().sock_recv_into(self.socket, rest)
            if not received:
                raise ConnectionResetError("the process has ended")
            rest = rest[received:]
        return whole

    @staticmethod
    def start(head: Head, body_bytes: int) -> bytes:
        text = json.dumps(head).encode()
        return LENGTHS.pack(len(text), body_bytes) + text


class Farewell(Exception):
    """The other side has ended the session, and says why."""


async def write(comm: Comm, message: object) -> None:
    """Write, and wait until the network has taken it. Dask would buffer without limit."""
    await comm.write(message)
    stream = getattr(comm, "stream", None)
    if stream is not None and stream.writing():
        await stream.write(b"")


async def read(comm: Comm, timeout: float | None) -> Any:
    message = await (comm.read() if timeout is None else wait_for(comm.read(), timeout))
    if isinstance(message, str):
        raise Farewell(message)
    return message


async def splice(
    link: socket.socket, comm: Comm, farewell: Callable[[], Awaitable[str]], timeout: float | None
) -> None:
    """Pass bytes both ways until `comm` fails, says farewell or is silent for `timeout`."""
    loop = asyncio.get_running_loop()
    comm.allow_offload = False  # Bytes need no serializing, so Dask need not weigh them.

    async def outward() -> None:
        with suppress(ConnectionResetError):
            while chunk := await loop.sock_recv(link, CHUNK_BYTES):
                await write(comm, chunk)
        await write(comm, await farewell())

    async def inward() -> NoReturn:
        while True:
            chunk = await read(comm, timeout)
            # `outward` meets the same end, and tells the other side.
            with suppress(ConnectionError):
                await loop.sock_sendall(link, chunk)

    tasks = [asyncio.ensure_future(outward()), asyncio.ensure_future(inward())]
    try:
        await asyncio.gather(*tasks)
    finally:
        await stop(tasks)


async def stop(tasks: list[asyncio.Task[Any]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)


def describe(error: BaseException) -> str:
    """The message of `error`, and of what caused it."""
    if isinstance(error, asyncio.TimeoutError):
        return "no answer in time"
    # Dask starts its messages with the connection's description.
    text = re.sub(r"^in <.*?>: ", "", str(error)) or repr(error)
    cause = error.__cause__
    why = describe(cause) if isinstance(cause, OSError) else ""
    return text if why in text else f"{text}: {why}"
