"""Runs inside the service's processes, from `sitecustomize`, and wraps their real parts in faults.

A fault is on while a file of its name is in the folder $FAULTS. Each time that it strikes, it adds a line to NAME.log.
"""

import ctypes
import os
import signal
import sqlite3
import sys
import time
from pathlib import Path

FOLDER = Path(os.environ["FAULTS"])
POISON_SAMPLES = 3 * 16_000
"""Any clip longer than this is the poisonous one."""


def setting(name):
    try:
        return float((FOLDER / name).read_text())
    except FileNotFoundError:
        return None


def note(name, value=""):
    with (FOLDER / f"{name}.log").open("a") as log:
        print(value, file=log)


def strikes(name, value=""):
    if on := setting(name) is not None:
        note(name, value)
    return on


def before(owner, name):
    def wrap(fault):
        real = getattr(owner, name)
        setattr(owner, name, lambda *args, **options: (fault(*args), real(*args, **options))[1])

    return wrap


def die():
    os.kill(os.getpid(), signal.SIGKILL)


def wait_at_gate():
    """`gate` holds the number of calls that may pass."""
    note("calls")
    number = len((FOLDER / "calls.log").read_text().splitlines())

    def shut():
        return (allowed := setting("gate")) is not None and number > allowed

    if shut():
        note("gate", os.getpid())
    while shut():
        time.sleep(0.02)


def wrap_worker():
    import psutil
    import torch
    from sqlalchemy.exc import OperationalError

    from ttsjudge.models.ge2e import GE2E
    from ttsjudge.store import db
    from ttsjudge.store.blobs import Blobs
    from ttsjudge.store.cache import Cache
    from ttsjudge.workers import feed

    @before(GE2E, "embed")
    def _embed(_judge, clips):
        wait_at_gate()
        if strikes("die_always"):
            die()
        if strikes("broken"):
            raise RuntimeError("CUDA error: unspecified launch failure")
        if max(map(len, clips)) > POISON_SAMPLES:
            if strikes("hang", len(clips)):
                ctypes.PyDLL(None).pause()  # A native call that keeps the GIL.
            if strikes("raise"):
                raise ValueError("bad shape")
            if strikes("slow_judge"):
                time.sleep(setting("slow_judge"))

    @before(torch.nn.LSTM, "forward")
    def _forward(_lstm, windows):
        if (room := setting("memory")) is not None:
            note("memory", len(windows))
            if len(windows) > room:
                raise torch.OutOfMemoryError("CUDA out of memory.")
        if len(windows) > 1 and strikes("cublas"):
            raise RuntimeError("CUDA error: CUBLAS_STATUS_ALLOC_FAILED when calling `cublasCreate(handle)`")

    @before(feed, "decode")
    def _decode(content, _limit):
        if len(content) > 2 * POISON_SAMPLES and strikes("die_decoding"):
            die()
        time.sleep(setting("slow_decode") or 0)

    @before(Blobs, "get")
    def _get(*_args):
        if strikes("blobs"):
            raise ConnectionResetError

    @before(db.Database, "write")
    def _write(_db):
        if strikes("database"):
            raise OperationalError("BEGIN", None, sqlite3.OperationalError("disk I/O error"))

    @before(Cache, "put")
    def _put(cache, _values):
        if strikes("slow_database"):
            time.sleep(setting("slow_database"))
        if strikes("freeze_with_lock"):
            (FOLDER / "freeze_with_lock").unlink()
            db._FROZEN_SECONDS = 2
            with cache._db.write():
                os.kill(os.getpid(), signal.SIGSTOP)

    real_embed = GE2E.embed
    GE2E.embed = lambda judge, clips: [None] * len(clips) if strikes("no_values") else real_embed(judge, clips)
    real_memory = psutil.virtual_memory
    psutil.virtual_memory = lambda: real_memory()._replace(total=100, available=setting("free_percent") or 90)


def wrap_api():
    from ttsjudge.app import dispatch, uploads

    @before(dispatch.Dispatcher, "_tick")
    def _shorten_waits(_dispatcher):
        dispatch._UNSERVED_SECONDS = setting("unserved_seconds") or 600
        uploads._SILENCE_SECONDS = setting("silence_seconds") or 120
        note("ticks")


if "ttsjudge.workers" in sys.orig_argv:
    wrap_worker()
elif "ttsjudge.app" in sys.orig_argv:
    wrap_api()
