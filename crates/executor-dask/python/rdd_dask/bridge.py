"""Runs beside the driver as a Dask client, and gives it a link to a process on each worker."""

import asyncio
import itertools
import logging
import os
import socket
import sys
import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any, NoReturn

import dask
from distributed import Client, Security
from distributed.comm.core import Comm, connect
from distributed.utils import wait_for

from .streams import CHUNK_BYTES, Farewell, Frames, describe, read, splice, write

# Events announce workers, but a subscription starts late and does not survive a reconnection.
RECOUNT_SECONDS = 5
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.1, 10.0
CLOSING_SECONDS = 5
HANDSHAKE_SECONDS = 1


class CannotRun(Exception):
    """The program does not start on a worker, and trying again would not help."""


class Installer:
    """Unpickles as the relay's `install`. Source text, unlike pickled code, suits any Python."""

    def __init__(self, sources: dict[str, str]) -> None:
        self.sources = sources

    def __call__(self) -> NoReturn:
        raise TypeError("only a worker calls this")

    def __reduce__(self) -> tuple[Any, ...]:
        code = "exec(sources['__init__']) or load(sources, ['streams', 'child', 'relay']).install"
        return eval, (code, {"sources": self.sources, "__name__": "rdd_dask"})


class Bridge:
    def __init__(self, driver: Frames, client: Client, settings: dict[str, Any]) -> None:
        self.driver = driver
        self.client = client
        self.settings = settings
        self.timeout: float = settings["timeout"]
        self.binary = Path(settings["binary"]).read_bytes()
        self.session = uuid.uuid4().hex
        self.worker_ids = itertools.count(1)
        self.followers: dict[str, asyncio.Task[None]] = {}
        self.links: dict[str, asyncio.Future[None]] = {}

    async def follow_cluster(self) -> NoReturn:
        changed = asyncio.Event()

        def on_event(event: tuple[float, Any]) -> None:
            if isinstance(event[1], dict) and event[1].get("action") in ("add-worker", "remove-worker"):
                changed.set()

        self.client.subscribe_topic("all", on_event)
        for first_try in await self.recount():
            await first_try.wait()
        await self.driver.send({"op": "settled"})
        while True:
            with suppress(asyncio.TimeoutError):
                await wait_for(changed.wait(), RECOUNT_SECONDS)
            changed.clear()
            # Links outlive the scheduler for as long as their workers do.
            with suppress(Exception):
                await self.recount()

    async def recount(self) -> list[asyncio.Event]:
        """Follow the scheduler's workers and no others. Return an event for each new one."""
        assert self.client.scheduler is not None
        workers = (await wait_for(self.client.scheduler.identity(n_workers=-1), self.timeout))["workers"]
        for address in self.followers.keys() - workers.keys():
            if address in self.links:
                await self.report(address, "it has left the cluster")
            self.followers.pop(address).cancel()
        tried = {address: asyncio.Event() for address in workers if address not in self.followers}
        for address, event in tried.items():
            self.followers[address] = asyncio.ensure_future(self.follow_worker(address, event))
        return list(tried.values())

    async def follow_worker(self, address: str, tried: asyncio.Event) -> None:
        """Keep a process running on one worker. Each that is started counts as a new worker."""
        pause = FIRST_PAUSE_SECONDS
        while True:
            started = time.monotonic()
            try:
                comm, link = await self.attach(address)
                tried.set()
                await self.serve(address, comm, link)
            except CannotRun as error:
                await self.driver.send({"op": "refused", "reason": f"worker {address} {error}"})
                tried.set()
                return
            except Exception as error:  # noqa: BLE001
                await self.report(address, describe(error))
                tried.set()
            if time.monotonic() - started > LONGEST_PAUSE_SECONDS:
                pause = FIRST_PAUSE_SECONDS
            await asyncio.sleep(pause)
            pause = min(2 * pause, LONGEST_PAUSE_SECONDS)

    async def report(self, address: str, trouble: str) -> None:
        await self.driver.send({"op": "trouble", "reason": f"going on without worker {address}: {trouble}"})

    async def attach(self, address: str) -> tuple[Comm, socket.socket]:
        installing = self.client.run(Installer(self.settings["sources"]), workers=[address])
        op = (await wait_for(installing, self.timeout))[address]
        comm = await wait_for(connect(address, **self.client.connection_args), self.timeout)
        try:
            worker = next(self.worker_ids)
            launch = {key: self.settings[key] for key in ("arguments", "folder", "timeout")}
            await write(comm, {"op": op, "reply": False, "session": self.session, "worker": worker, **launch})
            for start in range(0, len(self.binary), CHUNK_BYTES):
                await wait_for(write(comm, self.binary[start : start + CHUNK_BYTES]), self.timeout)
            await write(comm, b"")
            resources = await read(comm, 2 * self.timeout)
            joined = {"op": "joined", "worker": worker, "address": address, **resources}
            return comm, await self.driver.send_link(joined)
        except BaseException as error:
            comm.abort()
            if isinstance(error, Farewell):
                raise CannotRun(error) from None
            raise

    async def serve(self, address: str, comm: Comm, link: socket.socket) -> None:
        async def farewell() -> str:
            return "the driver has left"

        spliced = self.links[address] = asyncio.ensure_future(splice(link, comm, farewell, self.timeout))
        try:
            await spliced
        finally:
            del self.links[address]
            comm.abort()
            link.close()

    async def close(self) -> None:
        """Give the workers time to clean up. They would do so anyway, but after the driver's exit."""
        self.client.unsubscribe_topic("all")
        if self.links:
            await asyncio.wait(self.links.values(), timeout=CLOSING_SECONDS)
        await wait_for(self.client.close(), CLOSING_SECONDS)


async def run(driver: Frames, settings: dict[str, Any]) -> None:
    address, tls = settings["scheduler"], settings["tls"]
    try:
        client = Client(
            address,
            timeout=settings["timeout"],
            security=Security(require_encryption=True, **tls) if tls else None,
            name="rdd-engine",
            asynchronous=True,
            set_as_default=False,
        )
        # Dask's own limit leaves out its handshake. It ends first, since its error says more.
        await wait_for(client, settings["timeout"] + HANDSHAKE_SECONDS)
    except Exception as error:  # noqa: BLE001
        raise OSError(f"cannot connect to the Dask scheduler at {address}: {describe(error)}") from None
    bridge = Bridge(driver, client, settings)
    await driver.send({"op": "connected"})
    try:
        await bridge.follow_cluster()
    finally:
        await bridge.close()


async def run_until_driver_leaves(settings: dict[str, Any]) -> NoReturn:
    driver = Frames(socket.socket(fileno=sys.stdin.fileno()))
    running = asyncio.ensure_future(run(driver, settings))
    # The driver sends nothing more, so this ends only when it does.
    leaving = asyncio.ensure_future(driver.read(1))
    await asyncio.wait([running, leaving], return_when=asyncio.FIRST_COMPLETED)
    if running.done():
        print(describe(running.exception() or OSError("the bridge has stopped")), file=sys.stderr, flush=True)
    running.cancel()
    await asyncio.wait([running])
    # Dask's own way out takes longer than many jobs do.
    os._exit(0)


def main(settings: dict[str, Any]) -> None:
    # What matters reaches the driver as a notice or as the last words of this process.
    logging.disable()
    dask.config.set({"distributed.comm.timeouts.connect": settings["timeout"]})
    asyncio.run(run_until_driver_leaves(settings))
