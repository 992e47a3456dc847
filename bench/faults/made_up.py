"""How often each kind of fault is found in random tables, and how often a sound one is accused."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence

import numpy as np

import robustelm as relm
from bench.faults import groups, series
from bench.report import markdown_table

# The search was designed on seeds below a few hundred, and is tested on 1,000 and the next few.
FIRST_SEED = 5_000
# The search for faults is the same at any effort.
QUICK = relm.Auto(effort=0.02)

Trial = Callable[[str, "str | None", int], bool]


def _in_series(kind: str, fault: str | None, seed: int) -> bool:
    table = series.sound(kind, seed)
    table, spell = series.with_fault(table, fault, seed) if fault else (table, None)
    found = np.zeros(len(table.y), bool)
    for each in relm.fit(table.X, table.y, QUICK, time=table.time).solution.faults:
        found[each.rows] = True
    if spell is None:
        return bool(found[~table.wrong].any())
    return bool(2 * found[spell].sum() > 0.8 * (found.sum() + spell.sum()))


def _names(faults: Sequence[relm.Fault], fault: str | None) -> bool:
    return any(each.group == 0 or fault is None for each in faults)


def _in_groups(kind: str, fault: str | None, seed: int) -> bool:
    table = groups.sound(kind, seed)
    X, y, codes = groups.with_fault(table, fault, seed) if fault else table
    return _names(relm.fit(X, y, QUICK, groups=codes).solution.faults, fault)


def _in_labels(kind: str, fault: str | None, seed: int) -> bool:
    X, y, codes = groups.labels(kind, fault, seed)
    return _names(relm.classify(X, y, QUICK, groups=codes).solution.faults, fault)


def rates(quick: bool) -> str:
    """Return a line for each kind of fault, and one for the sound tables of each sort."""
    sorts: list[tuple[str, Trial, Sequence[str], Sequence[str]]] = [
        ("Series", _in_series, series.SOUND, series.FAULTS),
        ("Groups", _in_groups, groups.SOUND, groups.FAULTS),
        ("Labellers", _in_labels, groups.SOUND_LABELS, groups.LABEL_FAULTS),
    ]
    rows = []
    for sort, trial, kinds, faults in sorts:
        for fault in (None, *faults):
            repeats, shown = (1, kinds[:1]) if quick else (4 if fault else 10, kinds)
            seeds = FIRST_SEED + np.arange(len(shown) * repeats).reshape(-1, repeats)
            hits = [[trial(k, fault, s) for s in own] for k, own in zip(shown, seeds, strict=True)]
            shares = np.mean(hits, axis=1)
            worst = shares.argmin() if fault else shares.argmax()
            note = f"{shown[worst]}, {shares[worst]:.0%}" if np.ptp(shares) else ""
            rows.append([sort, fault or "none", seeds.size, f"{shares.mean():.0%}", note])
    return markdown_table(["Rows", "Fault", "Tables", "A fault is named in", "Worst kind"], rows)


def costs(quick: bool) -> str:
    """Return the CPU time of a fit with each argument, over that of a plain fit."""
    rows = []
    for size, count in (
        [(2_000, 20)] if quick else [(3_000, 30), (50_000, 100), (1_000_000, 100_000)]
    ):
        rng = np.random.default_rng(0)
        X, codes = rng.normal(size=(size, 8)), rng.integers(count, size=size)
        y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] + 0.3 * rng.normal(size=(2, size)).sum(axis=0)
        y[codes == 0] += 30
        ways = [{}, {"groups": codes}, {"time": np.arange(size)}]
        ways.append(ways[1] | ways[2])
        seconds = np.empty((3 if size < 1e6 else 1, len(ways)))
        for repeat, way in np.ndindex(seconds.shape):
            start = time.process_time()
            relm.fit(X, y, n_threads=1, **ways[way])
            seconds[repeat, way] = time.process_time() - start
        plain, *others = seconds.min(axis=0)
        rows.append([f"{size:,}", f"{count:,}", *(f"{each / plain:.2f}" for each in others)])
    return markdown_table(["Rows", "Groups", "`groups`", "`time`", "Both"], rows)
