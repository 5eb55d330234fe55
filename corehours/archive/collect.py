"""Runs the schedulers' own commands, and files their output under `raw/`.

A file's name has the time up to which it reaches, and the start of its window. Those names are the only record of what
was fetched.
"""

import os
import pwd
import re
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import UTC, datetime
from itertools import count
from pathlib import Path

from corehours.archive import commands, slurm_rights, stamps
from corehours.engine.files import writing
from corehours.errors import Failure
from corehours.formats import registry, sacctmgr, text
from corehours.formats.format import CAPACITY, STORAGE, Chunk, Refusal
from corehours.months import DAY, HOUR, Stretch, local_time, now
from corehours.site.config import SourceEntry

WIDEST_WINDOW = 40 * DAY  # enough for the whole of last month
NARROWEST_WINDOW = HOUR
OVERLAP = DAY
# A cluster's size is listed from long ago, so downtime that began later would make the months before look flawless.
BEFORE_ANY_EVENT = datetime(2000, 1, 1, tzinfo=UTC).timestamp()

# Slurm's answers to a window over MaxQueryTimeRange, and to one that holds too many jobs.
TOO_WIDE = re.compile("Too wide of a date range|Query result exceeds size limit")
TOO_SLOW = re.compile("did not finish within|[Tt]imed out")
SLURM_PROGRAMS = ("sacct", "sacctmgr", "scontrol")
JOBS_AT_ONCE = 1000
# A job's id at the start of a line, up to any range of tasks, which shrinks from one export to the next.
LISTED_ID = re.compile(rb"\n(\d[\d_+]*)")
BLOCK_BYTES = 8 << 20


class Collector:
    """Fetches one source. A command that fails leaves no file: an empty one would say that the cluster was idle."""

    def __init__(self, raw: Path, cluster: str, source: SourceEntry) -> None:
        self.cluster, self.timeout = cluster, source.timeout_seconds
        self.format = registry.load(source.format)
        self.command = source.command or self.format.command
        self.folder = raw / cluster / source.format / "collected"
        self.now = float(int(now()))
        self.width = self.now if self.format.evidence == CAPACITY else WIDEST_WINDOW
        self.fetched = sorted(filter(None, map(_window_of, self.folder.glob("*/[0-9]*"))))
        self.has_rights = False
        self.latest = max((end for _, end in self.fetched if end <= self.now), default=None)

    @property
    def has_window(self) -> bool:
        return any(re.search(r"\{start(_epoch)?\}", argument) for argument in self.command)

    @property
    def is_due(self) -> bool:
        return self.latest is None or self.now - self.latest >= self.format.rest_seconds

    @property
    def runs_sacct(self) -> bool:
        return self.has_window and any(Path(argument).name == "sacct" for argument in self.command)

    def collect(self, since: float | None = None) -> Iterator[Path]:
        """Fetches what is new, and what is missing `since`, and gives each file that it writes.

        It starts a day before the last collection, so that nothing falls between two.
        """
        first = BEFORE_ANY_EVENT if self.format.evidence == CAPACITY else since or self.now - WIDEST_WINDOW
        start = self.latest - OVERLAP if self.latest else first
        if not self.has_window:
            yield self._file((start, self.now))
            return
        for gap in _gaps(since or start, start, self.fetched):
            yield from self._in_windows(*gap)
        yield from self._in_windows(start, self.now)

    def ask_again(self, starts: Mapping[str, float]) -> Iterator[Path]:
        """Asks sacct again for jobs that had not ended, given by their ids with their starts or submissions.

        Fixing a runaway job puts its end back in time, out of any later window. A job that is put on hold is in no
        window at all, even after it is cancelled.
        """
        oldest_first = sorted(starts, key=starts.__getitem__)
        for place in range(0, len(oldest_first), JOBS_AT_ONCE):
            job_ids = oldest_first[place : place + JOBS_AT_ONCE]
            window = starts[job_ids[0]] - OVERLAP, self.now
            yield self._file(window, stamps.RUNNING, "--jobs", ",".join(job_ids))

    def _require_rights(self) -> None:
        """Fails if Slurm would hide some of the data from this account.

        Slurm is asked in the way that the command reaches it, such as through ssh or sudo.
        """
        place = next((at for at, each in enumerate(self.command) if Path(each).name in SLURM_PROGRAMS), None)
        if place is None or not self.format.private_data:
            return
        way, program = self.command[:place], Path(self.command[place])

        def ask(name: str, *arguments: str) -> str:
            return self._answer([*way, str(program.with_name(name)), *arguments])

        def account() -> str:
            return self._answer([*way, "id", "-un"]).strip() if way else pwd.getpwuid(os.geteuid()).pw_name

        if lack := slurm_rights.lack_of_rights(ask, self.format.private_data, account):
            raise Failure(f"{self.cluster}: {program.name} {lack}; nothing was filed")

    def _answer(self, arguments: Sequence[str]) -> str:
        with tempfile.NamedTemporaryFile() as output:
            complaint = commands.execute(arguments, {}, Path(output.name), self.timeout)
            return "" if complaint else output.read().decode(errors="replace")

    def _in_windows(self, start: float, until: float) -> Iterator[Path]:
        while start < until:
            end = min(start + self.width, until)
            try:
                yield self._file((start, end), f"{stamps.FROM}{stamps.for_name(start)}")
                start = end
            except Failure as failure:
                is_slow = self.format.is_log and TOO_SLOW.search(str(failure))
                if not (is_slow or TOO_WIDE.search(str(failure))) or end - start <= NARROWEST_WINDOW:
                    raise
                parts = 4 if is_slow else 2  # each try that times out is a long wait
                self.width = max((end - start) // parts // HOUR * HOUR, NARROWEST_WINDOW)

    def _file(self, window: Stretch, note: str = "", *more: str) -> Path:
        arguments = [*(fill_window(argument, *window) for argument in self.command), *more]
        stem = self.folder / f"{local_time(window[1], 'UTC'):%Y-%m}" / f"{stamps.for_name(window[1])}{note}"
        names = (Path(f"{stem}{f'.copy{n}' if n else ''}.txt") for n in count())
        target = next(name for name in names if not name.exists())
        with writing(target) as draft:
            if sacctmgr.OWN_CLUSTER in arguments:
                self._run(sacctmgr.NAME_OWN_CLUSTER, draft)
                name = draft.read_text(errors="replace").strip().rpartition("\n")[2].partition("|")[0]
                arguments = [argument.replace("{slurm_cluster}", name) for argument in arguments]
            self._run(arguments, draft)
            if not self.has_rights:  # only now, so that a database that is down gives its own complaint
                self._require_rights()
                self.has_rights = True
            if self.format.evidence in (CAPACITY, STORAGE):
                self._check(arguments[0], draft)
        return target

    def _run(self, arguments: Sequence[str], output: Path) -> None:
        if complaint := commands.execute(arguments, dict(self.format.environment), output, self.timeout):
            raise Failure(f"{self.cluster}: {arguments[0]} {complaint}; nothing was filed")

    def _check(self, program: str, output: Path) -> None:
        """Fails if the reader refuses what the command printed.

        A scheduler that hides its nodes from this user may say so, or say nothing, and still exit with 0.
        """
        try:
            self.format.read(Chunk(text.clean(output.read_bytes()), stamp=self.now))
        except Refusal as refusal:
            cause = str(refusal).partition(";")[0]
            raise Failure(f"{self.cluster}: {program} printed nothing usable ({cause}); nothing was filed") from None


def unlisted(job_ids: Iterable[str], exports: Iterable[Path]) -> set[str]:
    """The jobs that begin no line of these exports. That is all of them, if JobID is not the first column."""
    lacking = {job_id: job_id.partition("[")[0].encode() for job_id in job_ids}
    for path in exports:
        with path.open("rb") as file:
            while lacking and (block := file.read(BLOCK_BYTES) + file.readline()):
                listed = set(LISTED_ID.findall(b"\n" + block))
                lacking = {job_id: name for job_id, name in lacking.items() if name not in listed}
    return set(lacking)


def _window_of(path: Path) -> Stretch | None:
    at = stamps.time_of(stamps.stamp_in(path.name) or "", "UTC")
    return stamps.window_in(path.name) or ((at, at) if at else None)


def _gaps(start: float, end: float, fetched: Sequence[Stretch]) -> Iterator[Stretch]:
    for first, last in [*(each for each in fetched if each[0] < min(each[1], end)), (end, end)]:
        if start < first:
            yield start, first
        start = max(start, last)


def fill_window(argument: str, start: float, end: float) -> str:
    for name, at in (("start", start), ("end", end)):
        # In this machine's zone, which is how the command will read it.
        argument = argument.replace(f"{{{name}}}", f"{datetime.fromtimestamp(at):%Y-%m-%dT%H:%M:%S}")
        argument = argument.replace(f"{{{name}_epoch}}", str(int(at)))
    return argument
