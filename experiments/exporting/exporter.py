"""`export`: a run's sessions as NWB files."""

from collections.abc import Iterable
from pathlib import Path

from experiments.errors import InputError
from experiments.exporting.contents import Contents
from experiments.extras import require
from experiments.output import atomically, new_folder
from experiments.run_folder import Run, load_run


def export(
    run: str | Path | Run,
    *,
    out: str | Path | None = None,
    sessions: Iterable[int] | None = None,
) -> list[Path]:
    """Write one NWB file for each session of `run`, or of `sessions`, and return their paths."""
    require("pynwb")
    run = run if isinstance(run, Run) else load_run(run)
    wanted = list(dict.fromkeys(run.sessions if sessions is None else sessions))
    for session in wanted:
        if session not in run.sessions:
            raise InputError(f"session must be from 1 to {len(run.sessions)}; got {session}")
    from experiments.exporting.nwb import write_nwb

    folder, paths = new_folder(out, "export"), []
    for session in wanted:
        paths.append(folder / f"simulated-session-{session:03}.nwb")
        with atomically(paths[-1]) as draft:
            write_nwb(Contents(run, session), draft)
    return paths
