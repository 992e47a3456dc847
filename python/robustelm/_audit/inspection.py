"""The steps of an audit."""

from __future__ import annotations

import numpy as np

from robustelm._audit.blame import Blame, blame
from robustelm._audit.causes import ALL_WORDS, WEIGHED, Cause
from robustelm._audit.findings import Findings
from robustelm._audit.panel import NO_DOUBT, Course, Panel
from robustelm._audit.patterns import CLUSTER, DISPUTE, DUPLICATES, SWAP, Pattern
from robustelm._audit.predictors import Rows
from robustelm._audit.screening import Screened
from robustelm._audit.sheet import Sheet
from robustelm._audit.sources import ColumnFault, Sources, find_sources, undone
from robustelm._audit.swaps import find_swaps
from robustelm._audit.workers import Workers
from robustelm._support.text import counted
from robustelm._types import Array

# A rough panel finds the worst cells, so that the final one can learn from a cleaner table.
_ROUGH = Course(rows=4_000, folds=2, effort=0.15, share=0.2)
_FINAL = Course(rows=16_000, folds=2, effort=0.3, share=0.55)
_FEW_ROWS = 6_000  # up to which a third fold is worth its time
_BLOCK = 500_000  # cells that are judged at once
_FEWEST_LISTED = 20


class Inspection:
    """One audit of the chosen columns."""

    def __init__(self, sheet: Sheet, chosen: list[int], seed: int, workers: Workers) -> None:
        self._sheet, self._chosen, self._seed, self._workers = sheet, chosen, seed, workers
        self._objections = [sheet.objection(at, at in chosen) for at in range(len(sheet.names))]
        self._table = Screened(sheet, self._objections, chosen, seed)

    def run(self) -> Findings:
        """Take every step."""
        sources = self._search_sources()
        panel = self._learn()
        rows = self._table.filled(panel)
        found = self._blame(panel, rows)
        self._add_suspicions(found, panel, rows)
        self._add_swaps(found, panel, rows)
        self._add_faults(found, sources)
        self._explain(found, panel, rows)
        found.rearrange(self._table.places)
        self._hear_neighbours(found, sources)
        self._add_duplicates(found)
        return found

    def _search_sources(self) -> Sources:
        table = self._table
        rows = table.rows().take(table.places if self._sheet.structure else slice(0))
        sources = find_sources(self._sheet, rows, table.inputs, self._seed, self._workers)
        for at, fault in sources.faults:
            table.set_aside(fault.rows, at)
        for *columns, fault in sources.disputes:
            table.observed[table.places[fault.rows, None], columns] = np.nan
        return sources

    def _panel(self, rows: Rows, taught: Array, course: Course) -> Panel:
        table, some = self._table, slice(course.rows)
        cells = rows.take(some), table.observed[some], taught[some]
        return Panel(*cells, table.inputs, table.known_rates(), course, self._seed, self._workers)

    def _learn(self) -> Panel:
        table, some = self._table, slice(_FINAL.rows)
        rough = self._panel(table.rows(), table.observed, _ROUGH)
        table.screen_again(rough)
        rows, observed = table.filled(rough, some), table.observed[some]
        wrong = blame(rough, rows, observed).probability > 0.5
        course = _FINAL._replace(folds=3) if len(observed) <= _FEW_ROWS else _FINAL
        return self._panel(rough.mended(rows, wrong), np.where(wrong, np.nan, observed), course)

    def _blame(self, panel: Panel, rows: Rows) -> Findings:
        size = max(_BLOCK // len(self._sheet.names), _FINAL.rows)
        blocks, parts = [slice(at, at + size) for at in range(0, len(rows.ids), size)], []
        for block in blocks:
            parts.append(blame(panel, rows.take(block), self._table.observed[block]))
            self._workers.advance(0.2 / len(blocks))
        probability, odds = Blame(*map(np.concatenate, zip(*parts, strict=True)))
        probability[odds <= NO_DOUBT] = 0
        lacking = "too few of its values are usable"
        objections = {
            at: self._objections[at] or ("" if at in panel.judges else lacking)
            for at in self._chosen
        }
        expected, cause = np.full(odds.shape, np.nan), np.full(odds.shape, -1, np.int8)
        return Findings(
            probability, odds, expected, cause, objections, panel.inputs, panel.sensitivity
        )

    def _note(self, found: Findings, pattern: Pattern) -> None:
        """Add a pattern that has the positions of its columns, and a mask of the screened rows."""
        if set(pattern.columns) & set(self._chosen):
            names = tuple(self._sheet.names[at] for at in pattern.columns)
            rows = np.flatnonzero(pattern.rows[self._table.places])
            found.patterns.append(pattern._replace(columns=names, rows=rows))

    def _add_suspicions(self, found: Findings, panel: Panel, rows: Rows) -> None:
        table = self._table
        found.convict(np.nonzero(table.convicted), Cause.FAR)
        found.convict(np.nonzero(table.convicted & np.isnan(table.given)), Cause.UNREAD)
        for each in table.suspicions:
            at, held = each.at, table.holding(each)
            text = each.described(int(held[table.places].sum()))
            self._note(found, Pattern(each.kind, (at,), held, each.cause is not None, text))
            if each.cause is None:
                continue
            places, causes = np.flatnonzero(held), np.full(held.sum(), each.cause)
            if at in panel.judges:
                cells = rows.take(places), table.given[places, at]
                found.odds[places, at] = panel.odds(at, *cells)
                if each.kind == CLUSTER and each.cause == Cause.FAR:  # some may have a better name
                    named = panel.causes(at, *cells)
                    causes = np.where(
                        (named > Cause.UNEXPLAINED) & (named < WEIGHED), named, causes
                    )
            found.convict((places, at), causes)
            found.expected[places, at] = np.nan if each.meant is None else each.meant

    def _add_swaps(self, found: Findings, panel: Panel, rows: Rows) -> None:
        swaps, values = find_swaps(panel, rows, self._table.given, found.odds)
        found.convict((swaps[:, :1], swaps[:, 1:]), Cause.SWAPPED)
        found.expected[swaps[:, :1], swaps[:, 1:]] = values
        for pair in np.unique(swaps[:, 1:], axis=0):
            held = np.isin(rows.ids, swaps[(swaps[:, 1:] == pair).all(axis=1), 0])
            count = counted(int(held[self._table.places].sum()), "row")
            text = f"Each holds the other's value in {count}."
            self._note(found, Pattern(SWAP, tuple(pair.tolist()), held, True, text))
        # A cluster that is only another column's values is no finding of its own.
        swapped = np.flatnonzero(np.isin(self._table.places, swaps[:, 0]))
        found.patterns[:] = [
            each
            for each in found.patterns
            if each.kind == SWAP or not np.isin(each.rows, swapped).all()
        ]

    def _add_faults(self, found: Findings, sources: Sources) -> None:
        table, names = self._table, self._sheet.names
        for at, spikes in sources.spikes.items():
            places = table.places[spikes > 0.5]
            found.probability[places, at] = np.maximum(
                found.probability[places, at], spikes[spikes > 0.5]
            )
        for at, fault in sources.faults:
            cells = table.places[fault.rows], at
            found.probability[cells], found.cause[cells] = (
                fault.probability,
                ALL_WORDS.index(fault.cause),
            )
            found.expected[cells] = self._sheet.rounded(at, undone(fault, table.given[cells]))
            if at in self._chosen:
                found.faults.append(ColumnFault(**vars(fault), column=names[at]))
        for at, other, fault in sources.disputes:
            held = np.isin(np.arange(len(table.given)), table.places[fault.rows])
            text = (
                f"Beside the second, the first is off here: {fault}. Either may be the wrong one."
            )
            self._note(found, Pattern(DISPUTE, (at, other), held, False, text))

    def _explain(self, found: Findings, panel: Panel, rows: Rows) -> None:
        """Give flagged cells a cause, and those and the next most doubtful an expected value."""
        observed, believed = self._table.observed, panel.mended(rows, found.flagged)
        chosen = np.isin(np.arange(observed.shape[1]), self._chosen)
        found.probability[:, ~chosen], found.expected[:, ~chosen] = 0, np.nan
        flagged, judged = found.flagged, np.isin(np.arange(len(chosen)), [*panel.judges])
        others = np.flatnonzero(~np.isnan(observed) & ~flagged & chosen & judged)
        count = max(len(self._table.places) // 4, _FEWEST_LISTED)
        if count < len(others):
            others = others[np.argpartition(-found.probability.flat[others], count)[:count]]
        listed = flagged.copy()
        listed.flat[others] = True

        def explain(at: int) -> None:
            if len(places := np.flatnonzero(listed[:, at] & np.isnan(found.expected[:, at]))):
                expected = panel.judges[at].expected(believed.take(places))
                found.expected[places, at] = self._sheet.rounded(at, expected)
            if len(places := np.flatnonzero(flagged[:, at] & (found.cause[:, at] < 0))):
                cells = believed.take(places), observed[places, at]
                found.cause[places, at] = panel.causes(at, *cells)

        self._workers.each(explain, panel.judges)

    def _hear_neighbours(self, found: Findings, sources: Sources) -> None:
        """Acquit a miss that its neighbours in time or group share, as in a storm."""
        for at, seconded in sources.seconded.items():
            values = self._sheet.frame.values[:, at]
            with np.errstate(all="ignore"):
                left = np.abs(values - seconded) / np.abs(values - found.expected[:, at])
            shared = (left < 0.5) & ~self._table.convicted[self._table.places, at]
            found.probability[shared, at] *= left[shared]
            if at in self._chosen:
                spikes = (sources.spikes[at] > 0.5) & ~np.isnan(seconded)
                found.expected[spikes, at] = self._sheet.rounded(at, seconded[spikes])

    def _add_duplicates(self, found: Findings) -> None:
        firsts = self._table.firsts
        if len(copies := np.flatnonzero(firsts != np.arange(len(firsts)))):
            copy, first = (self._sheet.row_name(row) for row in (copies[0], firsts[copies[0]]))
            more = (
                f" In all, {len(copies):,} rows repeat an earlier one." if len(copies) > 1 else ""
            )
            text = f"Row {copy} is the same as row {first}.{more}"
            found.patterns.append(Pattern(DUPLICATES, (), copies, False, text))
