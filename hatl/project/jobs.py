"""Long work in a process of its own. A thread would make every answer wait for the interpreter's lock."""

import gc
import logging
import multiprocessing
import os
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import Any

from hatl.errors import HatlError

logger = logging.getLogger(__name__)


class Job:
    """Runs `work(*arguments, progress=..., **options)`, all of which must be picklable, and then `then(job)`."""

    def __init__(
        self,
        title: str,
        work: Callable[..., Any],
        *arguments: Any,
        then: Callable[["Job"], None] | None = None,
        **options: Any,
    ) -> None:
        self.title = self.activity = title
        self.done, self.total = 0, 0
        self.working, self.finished = True, False
        """Between the two, `then` runs."""
        self.result: Any = None
        self.error: str | None = None
        self._thread = threading.Thread(target=self._watch, args=(work, arguments, options, then), daemon=True)
        self._thread.start()

    def describe(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("title", "activity", "done", "total", "finished", "error")}

    def wait(self, seconds: float | None = None) -> "Job":
        self._thread.join(seconds)
        return self

    def _watch(
        self, work: Callable[..., Any], arguments: Any, options: Any, then: Callable[["Job"], None] | None
    ) -> None:
        # Forked from a server that has imported everything and run nothing: quick to start, and safe for OpenMP.
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["hatl.project.project"])
        reader, writer = context.Pipe(duplex=False)
        process = context.Process(target=_run, args=(writer, work, arguments, options), daemon=True)
        try:
            with reader:
                with writer:
                    process.start()
                while (message := reader.recv())[0] == "progress":
                    _, self.activity, self.done, self.total = message
            _, self.result, self.error = message
        except EOFError:
            self.error = "the work stopped without a result, perhaps for lack of memory"
        except Exception as error:
            self.error = _explained(error)
        self.working = False
        if then:
            try:
                then(self)
            except Exception as error:
                self.error = _explained(error)
        self.finished = True


def _explained(error: Exception) -> str:
    if isinstance(error, HatlError | OSError):
        return str(error)
    logger.error("background work failed", exc_info=error)
    return f"{type(error).__name__}: {error}"


def _run(pipe: Connection, work: Callable[..., Any], arguments: Any, options: Any) -> None:
    os.nice(10)
    gc.freeze()  # or each collection would copy, to scan them, the pages shared with the forking server
    result = message = None
    try:
        # If the server is gone, reporting progress fails, which ends the work.
        result = work(*arguments, progress=lambda *step: pipe.send(("progress", *step)), **options)
    except (BrokenPipeError, KeyboardInterrupt):
        return
    except Exception as error:
        message = _explained(error)
    with suppress(BrokenPipeError):
        pipe.send(("finished", result, message))
