"""`streamsmooth reset`: one estimator, rebuilt from what its source still holds."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from streamsmooth.errors import InputError, StreamsmoothError

if TYPE_CHECKING:
    from streamsmooth.kafka.manifest.resetting import Plan


def reset(config: Path, /, *, estimator: str, yes: bool = False) -> None:
    """Delete one estimator's sums and estimates, so that the workers rebuild it. Stop them all first.

    Parameters
    ----------
    config
        The settings file, as the workers will have it.
    estimator
        The estimator to rebuild. The others keep their state.
    yes
        Do not ask.
    """
    import asyncio

    from streamsmooth.kafka.manifest.fixed_settings import changes
    from streamsmooth.kafka.manifest.resetting import carry_out, plan_reset
    from streamsmooth.settings.loading import load
    from streamsmooth.worker.shard.limits import check_limits

    settings = load(config)
    chosen = settings.choose(estimator)[estimator]
    # Nothing is given up for settings that a worker would then refuse.
    check_limits(settings)
    plan = asyncio.run(plan_reset(settings, estimator))
    if plan is None:
        _say(f"{estimator} is new to {settings.name}, so there is nothing to reset.")
        return
    _say(*_consequences(plan))
    if changed := list(changes(plan.before.estimators[estimator].fixed_settings, chosen)):
        _say(f"It takes up the new {', '.join(change.partition(':')[0] for change in changed)}.")
    if not yes:
        _ask(f"Reset {estimator}?")
    asyncio.run(carry_out(settings, plan))
    generation = plan.after.estimators[estimator].generation
    _say(f"{estimator} is reset. Start the workers to build generation {generation}.")


def _say(*lines: str) -> None:
    print(*lines, sep="\n", file=sys.stderr)


def _consequences(plan: "Plan") -> Iterator[str]:
    name = plan.estimator
    old = plan.before.estimators[name]
    new = plan.after.estimators[name]
    if name in plan.before.clearing:
        yield f"An earlier reset of {name} was interrupted. This finishes it."
    yield (
        f"This deletes the sums and estimates of {name}: "
        f"{plan.streams:,} stream(s), {plan.observations:,} observation(s)."
    )
    yield f"The workers will rebuild it from the {plan.available:,} offset(s) that {new.topic} holds for it."
    if plan.deleted is None:
        yield f"It was built from another topic, or an earlier {old.topic}: all of that is lost for good."
    elif plan.deleted:
        yield f"{plan.deleted:,} offset(s) have left {new.topic}: what they added is lost for good."


def _ask(question: str) -> None:
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    answer = sys.stdin.readline()
    if not answer:
        _say("")
        raise InputError("there was no answer, so nothing was changed. Give --yes to reset without one")
    if answer.strip().lower() not in ("y", "yes"):
        raise StreamsmoothError("the answer was not yes, so nothing was changed")
