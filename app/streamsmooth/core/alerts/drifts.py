"""What a subgroup's end decides: whether a drift starts, changes again or ends, and what is learnt.

The reference learns only from rows that turn out to be ordinary, so a change does not leak into it. From the
start of a drift the present baseline learns the new level. It begins again at each further
change, and becomes the reference only by lasting.
"""

from streamsmooth.arrays import Floats
from streamsmooth.core.alerts.charts import (
    END,
    START,
    have_subsided,
    inherit_variances,
    lower_cusums,
    note_raised,
    step_charts,
)
from streamsmooth.core.alerts.monitor import (
    ADOPTION,
    DRIFT,
    PRESENT,
    RECENT,
    REFERENCE,
    SUBGROUP,
    baseline_of,
    recent_of,
    record_of,
)
from streamsmooth.core.baseline.layout import MEMORY, charts_of, head_of
from streamsmooth.core.baseline.learning import begin, follow_quartiles, learn
from streamsmooth.core.state.rules import Rules
from streamsmooth.jit.decorators import borrowing, compiled, inlined

_LASTING = MEMORY // SUBGROUP  # subgroups after which a level has as many rows as the reference
_ENOUGH_FOR_RANKS = 20  # subgroups after which a level is a better reference than one that has only means
_CALM = 2.5  # while all its CUSUMs are below this, the reference learns
_FURTHER_CAUTION = 0.5  # added to the present's allowances: it rests on few rows, and a drift may wander
_UNDECIDED = (START + END) / 2  # from here, two subgroups tell a further change from a recovery
_QUARTILES_EVERY = 16  # subgroups
_RETRY_EVERY = 8  # subgroups between two looks at a change that was too small to report


@inlined
def _begin_from_recent(monitor: Floats, rules: Rules, which: int) -> None:
    record = record_of(monitor)
    begin(baseline_of(monitor, rules, which), rules, recent_of(monitor, rules), record["seen"] % RECENT)
    for k in range(RECENT):
        record["waiting"][which, k] = 0


@borrowing
def _learn_oldest(monitor: Floats, rules: Rules, which: int) -> None:
    """Let a baseline learn from the subgroup that is about to leave the recent rows."""
    record = record_of(monitor)
    first = record["seen"] % RECENT
    for k in range(first, first + SUBGROUP):
        if record["waiting"][which, k]:
            learn(baseline_of(monitor, rules, which), rules, recent_of(monitor, rules)[k])


@inlined
def _step(monitor: Floats, rules: Rules, which: int, caution: float) -> float:
    """End the subgroup for one baseline, and return its highest CUSUM."""
    baseline = baseline_of(monitor, rules, which)
    highest = step_charts(baseline, rules, caution)
    subgroups = head_of(baseline)["subgroups"]
    if highest < (_CALM if which == REFERENCE else _UNDECIDED):
        _learn_oldest(monitor, rules, which)
        if subgroups % _QUARTILES_EVERY == 0 and record_of(monitor)["seen"] >= RECENT:
            follow_quartiles(baseline, rules, recent_of(monitor, rules), subgroups // _QUARTILES_EVERY)
    return highest


@borrowing
def _adopt_present(monitor: Floats, rules: Rules) -> None:
    record = record_of(monitor)
    reference = baseline_of(monitor, rules, REFERENCE)
    present = baseline_of(monitor, rules, PRESENT)
    for k in range(reference.size):
        reference[k] = present[k]
    for k in range(RECENT):
        record["waiting"][REFERENCE, k] = record["waiting"][PRESENT, k]
    record["alert"] |= ADOPTION * record["drifting"]
    record["alarmed"] = 0


@compiled
def end_subgroup(monitor: Floats, rules: Rules) -> None:
    """Move the charts on, and raise a DRIFT alert if there may be something to report."""
    record = record_of(monitor)
    reference = baseline_of(monitor, rules, REFERENCE)
    present = baseline_of(monitor, rules, PRESENT)
    if not head_of(reference)["on"]:
        if record["seen"] >= RECENT:
            _begin_from_recent(monitor, rules, REFERENCE)
        return
    departure = _step(monitor, rules, REFERENCE, 0.0)
    change = _step(monitor, rules, PRESENT, _FURTHER_CAUTION) if head_of(present)["on"] else 0.0
    alarmed = departure > (END if record["alarmed"] else START)
    # A further change leaves the present level, or undoes what was reported while something else moves.
    further = change > START or (record["announced"] and have_subsided(charts_of(reference, rules)))
    if alarmed != record["alarmed"] or further:
        head_of(present)["on"] = record["announced"] = 0
        if alarmed and record["alarmed"]:
            lower_cusums(charts_of(reference, rules), _UNDECIDED)
            departure = _UNDECIDED
    record["alarmed"] = alarmed
    age = head_of(present)["subgroups"] * head_of(present)["on"]
    if age >= (_LASTING if alarmed else _ENOUGH_FOR_RANKS) and change < _CALM:
        _adopt_present(monitor, rules)
    if not (record["alarmed"] or head_of(reference)["by_means"]):
        head_of(present)["on"] = 0
    elif not head_of(present)["on"] and record["seen"] >= RECENT:
        _begin_from_recent(monitor, rules, PRESENT)
        inherit_variances(charts_of(present, rules), charts_of(reference, rules))
    due = record["drifting"] != 0
    if record["alarmed"]:
        looks = age < _RETRY_EVERY or age % _RETRY_EVERY == 0
        due = departure > START and looks and not record["announced"]
    if rules.drift and due:
        note_raised(charts_of(reference, rules))
        record["alert"] |= DRIFT
