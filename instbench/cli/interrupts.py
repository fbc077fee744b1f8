"""Stopping on Ctrl-C even while compiled code, such as libsvm, holds the main thread."""

import os
import signal
import socket
import sys
import threading

from instbench.files import remove_unfinished

_STOPPING = (signal.SIGINT, signal.SIGTERM)


def stop_at_once_on_interrupt() -> None:
    """This is safe because every write is atomic, and finished work is saved as it finishes."""
    watched, wakeup = socket.socketpair()
    wakeup.setblocking(False)
    signal.set_wakeup_fd(wakeup.fileno())
    for number in _STOPPING:
        signal.signal(number, lambda *_: None)
    threading.Thread(target=_watch, args=(watched, wakeup), daemon=True).start()


def _watch(watched: socket.socket, _kept_open: socket.socket) -> None:
    while (number := watched.recv(1)[0]) not in _STOPPING:
        pass
    try:
        os.write(2, b"\nInterrupted. What had finished is kept; run the command again to go on.\n")
        if multiprocessing := sys.modules.get("multiprocessing"):
            for worker in multiprocessing.active_children():
                worker.terminate()
        remove_unfinished()
    finally:
        os._exit(128 + number)
