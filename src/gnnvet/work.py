"""Runs pieces of work here or on a Dask cluster, and keeps what is finished so that a run can resume.

A piece is a pure function of a large shared context and a few small arguments, and gives bytes. So it does not matter
where or in what order pieces run, or whether one was done by an earlier run.
"""

import ctypes
import pickle
import platform
import sqlite3
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from hashlib import blake2b
from pathlib import Path
from threading import Lock
from typing import Any
from uuid import uuid4

import numpy as np

from gnnvet.errors import InputError, needs
from gnnvet.files import blamed_on
from gnnvet.progress import Track, silent

PROGRESS_FILE = ".gnnvet-progress.sqlite"
_CONNECTING = 10


def digest(*parts: object) -> str:
    """Of arrays by their content, and of all else by its ``repr``."""
    total = blake2b(digest_size=20)
    for part in parts:
        if isinstance(part, np.ndarray) and part.dtype.kind in "biuf":
            total.update(repr((part.dtype, part.shape)).encode())
            total.update(np.ascontiguousarray(part).data)
        else:
            total.update(repr(part.tolist() if isinstance(part, np.ndarray) else part).encode() + b"\0")
    return total.hexdigest()


class Store:
    """Finished pieces. A piece is there whole or not at all, wherever the process is killed."""

    def __init__(self, database: sqlite3.Connection, run: str) -> None:
        self._database, self._run = database, run
        database.execute("pragma synchronous = off")
        database.execute("create table if not exists pieces (key text primary key, result blob)")

    def get(self, key: str) -> bytes | None:
        row = self._database.execute("select result from pieces where key = ?", (self._run + key,)).fetchone()
        return None if row is None else bytes(row[0])

    def put(self, key: str, result: bytes) -> None:
        self._database.execute("insert or replace into pieces values (?, ?)", (self._run + key, result))


class Work:
    def __init__(self, client: Any = None, store: Store | None = None) -> None:
        self._client, self._store = client, store
        self._shipped: dict[int, tuple[object, str, Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """On a worker, further pieces run right there."""
        return Work, ()

    def map(
        self,
        function: Callable[..., bytes],
        context: object,
        arguments: Sequence[tuple[Any, ...]],
        track: Track = silent,
        description: str = "",
        kind: object = None,
    ) -> list[bytes]:
        """``function(context, *each)``. Contexts of one run that may give other results must differ in ``kind``."""
        store = self._store
        keys = [digest(function.__module__, function.__name__, kind, *each) if store else "" for each in arguments]
        results = [store.get(key) if store else None for key in keys]
        waiting = [i for i, result in enumerate(results) if result is None]
        with closing(self._results(function, context, [arguments[i] for i in waiting])) as made:
            for i in track(waiting, description):
                results[i] = result = next(made)
                if store:
                    store.put(keys[i], result)
        return [result for result in results if result is not None]

    def _results(self, function: Callable[..., bytes], context: object, arguments: Sequence[tuple[Any, ...]]) -> Any:
        if self._client is None or not arguments:
            yield from (function(context, *each) for each in arguments)
            return
        from distributed import KilledWorker

        token, shipped = self._ship(context)
        futures = [
            self._client.submit(_run, token, shipped, pickle.dumps((function, each)), pure=False) for each in arguments
        ]
        try:
            yield from (future.result() for future in futures)
        except KilledWorker as error:
            raise InputError("workers died again and again on one piece of work; they may lack memory") from error
        finally:
            self._client.cancel(futures)

    def _ship(self, context: object) -> tuple[str, Any]:
        """As the result of a task, which the scheduler can make again if a worker is lost."""
        import cloudpickle

        if id(context) not in self._shipped:
            try:
                packed = cloudpickle.dumps(context)
            except Exception as error:
                raise InputError(f"the model or the data cannot be sent to the workers: {error}") from error
            with warnings.catch_warnings(action="ignore"):  # Dask warns of large tasks.
                self._shipped[id(context)] = (context, uuid4().hex, self._client.submit(bytes, packed, pure=False))
        return self._shipped[id(context)][1:]


_ON_WORKER, _CONTEXTS = Lock(), dict[str, object]()


def _reuse_memory() -> None:
    """Dask has glibc hand back all freed memory at once, so that every array is paged in anew. Keep some."""
    if platform.libc_ver()[0] == "glibc":
        trim_threshold, mmap_threshold, mallopt = -1, -3, ctypes.CDLL(None).mallopt
        mallopt(trim_threshold, 256 << 20)
        mallopt(mmap_threshold, 32 << 20)


def _run(token: str, packed: bytes, piece: bytes) -> bytes:
    """One at a time in each process, since explainers hook into the model. Both pickles come from ``Work`` itself."""
    with _ON_WORKER:
        try:
            function, arguments = pickle.loads(piece)
            if token not in _CONTEXTS:
                _reuse_memory()
                for old in list(_CONTEXTS)[:-2]:
                    del _CONTEXTS[old]
                _CONTEXTS[token] = pickle.loads(packed)
        except (ImportError, AttributeError) as error:
            raise InputError(f"a worker lacks code that the model needs; install it there too: {error}") from error
        return function(_CONTEXTS[token], *arguments)


@contextmanager
def connected(scheduler: Any) -> Iterator[Any]:
    """A client for the address of a scheduler. A client, or None, stays as it is."""
    if scheduler is None or hasattr(scheduler, "submit"):
        yield scheduler
        return
    with needs("cluster", "Clusters"):
        from distributed import Client

    with blamed_on(f"the scheduler {scheduler}"):
        client = Client(scheduler, timeout=_CONNECTING, set_as_default=False)
    with client:
        try:
            client.wait_for_workers(1, timeout=3 * _CONNECTING)
        except TimeoutError as error:
            raise InputError(f"the scheduler {scheduler} has no worker") from error
        yield client


@contextmanager
def stored(folder: Path | None, run: Callable[[], str]) -> Iterator[Store | None]:
    """``run`` gives a key for the model, the data and the settings, so that no piece of another run is taken."""
    if folder is None:
        yield None
        return
    path, made = folder / PROGRESS_FILE, [place for place in (folder, *folder.parents) if not place.exists()]
    with blamed_on(f"cannot write into {folder}"):
        folder.mkdir(parents=True, exist_ok=True)
    empty = False
    try:
        with closing(sqlite3.connect(path, isolation_level=None)) as database:
            try:
                yield Store(database, run())
            finally:
                empty = database.execute("select count(*) from pieces").fetchone() == (0,)
    except sqlite3.Error as error:
        raise InputError(f"{path}: {error}; make room, or delete it to start anew") from error
    finally:
        with suppress(OSError):
            for remove in (path.unlink, *(place.rmdir for place in made)) if empty else ():
                remove()


def forget(folder: Path) -> None:
    """Once the result is written."""
    with suppress(OSError):
        (folder / PROGRESS_FILE).unlink()
