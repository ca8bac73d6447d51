"""Records which lines of the changed files a Python process runs. Any Python 3.8 or later loads it.

Each line is written down when it is first run, so a process may end in any way.
"""

from __future__ import annotations

import atexit
import importlib.machinery
import importlib.util
import os
import sys
import threading
from types import CodeType, FrameType
from typing import Any

HERE = os.path.dirname(os.path.abspath(__file__))
FOLDER = os.path.dirname(HERE)
MONITORING: Any = getattr(sys, "monitoring", None)  # since Python 3.12
MONITOR_ID = 4  # one that no kind of tool has been given

with open(f"{FOLDER}/files", encoding="utf-8", errors="surrogateescape") as listing:
    NAMES = {os.path.basename(line.rstrip("\n")) for line in listing}
LOG = f"{FOLDER}/data/python"
seen: set[tuple[str, int]] = set()
write, open_file, close = os.write, os.open, os.close  # tests like to replace these


def note(text: str) -> None:
    log = open_file(LOG, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o666)
    write(log, text.encode(errors="surrogateescape") + b"\n")
    close(log)


def note_line(path: str, line: int) -> None:
    """Line 0 says only that the file was loaded."""
    line = line if path.rpartition("/")[2] in NAMES else 0
    if (path, line) not in seen and not path.startswith(("<", "/usr/lib/")):
        seen.add((path, line))
        note(f"{line} {os.path.abspath(path)}")


def on_line(code: CodeType, line: int) -> object:
    note_line(code.co_filename, line)
    return MONITORING.DISABLE


def trace(frame: FrameType, event: str, _: object) -> Any:
    path = frame.f_code.co_filename
    note_line(path, frame.f_lineno if event == "line" else 0)
    return trace if path.rpartition("/")[2] in NAMES else None


def check_still_tracing() -> None:
    if sys.gettrace() is not trace:
        note("lost")


def load_the_one_that_this_hides() -> None:
    others = [path for path in sys.path if os.path.abspath(path) != HERE]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize", others)
    if spec and spec.loader:
        spec.loader.exec_module(importlib.util.module_from_spec(spec))


load_the_one_that_this_hides()
if MONITORING:
    MONITORING.use_tool_id(MONITOR_ID, "glovebox")
    MONITORING.register_callback(MONITOR_ID, MONITORING.events.LINE, on_line)
    MONITORING.set_events(MONITOR_ID, MONITORING.events.LINE)
else:
    # There is room for one tracer only, which a project's own coverage tool may take.
    set_tracer = sys.settrace

    def set_another(function: Any) -> None:
        if function is not trace:
            note("lost")
        set_tracer(function)

    sys.settrace = set_another
    threading.settrace(trace)
    set_tracer(trace)
    atexit.register(check_still_tracing)
