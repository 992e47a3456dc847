"""What a stream says of itself."""

from __future__ import annotations

from dataclasses import dataclass, field

from robustelm._fitting.streams.learner import Learner
from robustelm._fitting.streams.watch import Log
from robustelm._input.data import Data
from robustelm._model.faults import Fault
from robustelm._support.public import public

# A spell is long after this many half-lives, within these numbers of rows.
_LONG_HALF_LIVES, _LONG_ROWS = 4, (1_024, 2_048)


@public
@dataclass(frozen=True)
class Health:
    """How a `Stream` is doing on its latest rows, each judged before it was learned from.

    Attributes
    ----------
    error : float
        The median size of the errors, scaled to equal the standard deviation of normal noise.
    rejected_share : float
        The share of the rows to which the method gave less than a quarter of their weight.
    region : str or None
        Where the rejected rows cluster, such as "the rows where column 'machine' is 'D'", or
        "all the rows". None if they are scattered. If the rows form a series, whose level may
        wander from the fit for good reasons, it is "all the rows" during a fault, and else None.
    region_rejected_share : float or None
        The share of the rows there that were rejected.
    n_recent : int
        The number of rows behind these figures: about a half-life, and at most 2,048.
    tuned_at : int or None
        The stream's ``n_rows`` when its present layer took over. None during the warm-up, when the
        other figures are of rows that the fit has seen.
    n_tunings : int
        The number of layers that it has had since the warm-up, the first included.
    faults : tuple of Fault
        The faulty spells among the latest 3,000 to 5,000 rows, the latest last. Their ``start``,
        ``end`` and ``rows`` count the stream's rows from 0.
    """

    error: float
    rejected_share: float
    region: str | None
    region_rejected_share: float | None
    n_recent: int
    tuned_at: int | None
    n_tunings: int
    faults: tuple[Fault, ...] = field(default=(), compare=False)


def health_of(learner: Learner, held: Data | None, warming_up: bool) -> Health:
    """Describe a learner, and the rows that wait for their block to fill."""
    logs, trail = list(learner.log), learner.trail
    if held is not None:
        logs.append(Log.of(held, learner.champion.added(held, learner.plan)[1]))
        trail = learner.trail_with(held, logs[-1].residuals)
    tuned_at, tunings = (None, 0) if warming_up else (learner.tuned_at, learner.tunings)
    if not logs:
        return Health(learner.champion.estimate.deviation, 0.0, None, None, 0, tuned_at, tunings)
    log = Log.join(logs).latest(learner.look)
    words = share = None
    faults = () if trail is None else trail.faults()
    if (trail is None or not trail.is_series()) and (region := log.cluster()) is not None:
        words = region.words(log.rows.X, log.rows.names)
        share = float(log.rejected[region.holds(log.rows.X)].mean())
    elif trail is not None and trail.open_fault(faults):
        words, share = "all the rows", float(log.rejected[-len(faults[-1].rows) :].mean())
    rejected = float(log.rejected.mean())
    return Health(log.error(), rejected, words, share, log.rows.rows, tuned_at, tunings, faults)


def complaint_of(learner: Learner) -> str | None:
    """Return a warning's text if a region has been rejected for long."""
    if learner.spell is None:
        return None
    lasted = learner.rows - learner.spell.since
    if lasted < min(max(_LONG_HALF_LIVES * learner.half_life, _LONG_ROWS[0]), _LONG_ROWS[1]):
        return None
    rows, region = learner.log[0].rows, learner.spell.region
    rejected = region.words(rows.X, rows.names) if region.conditions else "them"
    return (
        f"among its last {lasted:,} rows, the stream has rejected most of {rejected}; if the data "
        "have changed for good, a lower forget would follow them sooner. See stream.health"
    )
