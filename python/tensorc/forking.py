"""Locks that a fork waits for, so that the child finds them free and what they guard whole."""

import os
import threading
import weakref

_locks: "weakref.WeakSet[threading.RLock]" = weakref.WeakSet()
_registry_lock = threading.RLock()
_held: "list[threading.RLock]" = []


def create_lock() -> "threading.RLock":
    lock = threading.RLock()
    with _registry_lock:
        _locks.add(lock)
    return lock


def _acquire_all() -> None:
    _registry_lock.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held.append(lock)


def _release_all() -> None:
    while _held:
        _held.pop().release()
    _registry_lock.release()


os.register_at_fork(before=_acquire_all, after_in_parent=_release_all, after_in_child=_release_all)
