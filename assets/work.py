"""One run's work on a site. Each step is done once, whichever thread asks for it first."""

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from dataclasses import dataclass, field
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar

from assets.site.directory import Site
from assets.storage.workers import Workers

Details = ParamSpec("Details")
Result = TypeVar("Result")


@dataclass(frozen=True)
class Work:
    """Whoever makes one holds the site's lock for as long as it is used."""

    site: Site
    workers: Workers
    results: dict[Hashable, Future[Any]] = field(default_factory=dict)


def once(step: Callable[Concatenate[Work, Details], Result]) -> Callable[Concatenate[Work, Details], Result]:
    """Later callers with the same arguments wait for the first, and get its result or its error."""

    @wraps(step)
    def shared(work: Work, /, *details: Details.args, **named: Details.kwargs) -> Result:
        own: Future[Result] = Future()
        first: Future[Result] = work.results.setdefault((step, details, *named.items()), own)
        if first is own:
            try:
                own.set_result(step(work, *details, **named))
            except BaseException as error:
                own.set_exception(error)
        return first.result()

    return shared
