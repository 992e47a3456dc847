"""Sensor series whose faults their keepers labelled. Nothing is injected."""

from __future__ import annotations

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor

import robustelm as relm
from bench.faults import series
from bench.report import markdown_table
from reference.data import MissingDataError

# The search was designed without looking at these.
SET_ASIDE = ("mendon temp", "mendon cond", "mendon ph", "water_lab cond", "water_lab do")
# With fewer wrong rows than this a series counts as sound, since its F1 would be mostly chance.
FEWEST_WRONG = 0.004
BLOCKS = 8


class Sensor(NamedTuple):
    """One labelled column, with the time and the station's other raw columns as inputs."""

    name: str
    X: pd.DataFrame
    y: np.ndarray
    wrong: np.ndarray  # 1, 0, or NaN where it is unknown

    @property
    def part(self) -> str:
        """Whether the search was designed on it."""
        return "set aside" if self.name in SET_ASIDE else "development"


def sensors(quick: bool) -> Iterator[Sensor]:
    """Yield the real series, or in a quick run one that is made up."""
    if quick:
        X, y, hours, wrong = series.with_fault(series.sound("smooth", 0, 6000), "stuck", 1)[0]
        frame = pd.DataFrame({"time": pd.to_datetime(hours, unit="h"), "x": X[:, 0]})
        yield Sensor("made up", frame, y, 1.0 * wrong)
        return
    paths = sorted(Path(os.environ.get("ROBUSTELM_DATA", "."), "sensors").glob("*.csv.gz"))
    if not paths:
        raise MissingDataError("the folder sensors is not in ROBUSTELM_DATA")
    for path in paths:
        station = pd.read_csv(path, parse_dates=["time"])
        labels = station.filter(regex="_wrong$")
        for column in labels.columns.str.removesuffix("_wrong"):
            has = station[column].notna()
            X = station[has].drop(columns=[column, *labels])
            y, wrong = station[column][has], labels[f"{column}_wrong"][has]
            yield Sensor(f"{path.name.split('.')[0]} {column}", X, y.to_numpy(), wrong.to_numpy())


WAYS = ("With `time`", "Without", "Rules", "LightGBM")


def _far(values: np.ndarray) -> np.ndarray:
    distances = np.abs(values - np.median(values))
    return distances > 5 * 1.48 * np.median(distances)


def by_rules(sensor: Sensor) -> np.ndarray:
    """Flag values far from the median, and flat lines eight times as long as nearly all others."""
    starts = np.flatnonzero(np.diff(sensor.y, prepend=np.nan, append=np.nan))
    lengths = np.diff(starts)
    return _far(sensor.y) | np.repeat(lengths > 8 * np.quantile(lengths, 0.99), lengths)


def by_lightgbm(sensor: Sensor) -> np.ndarray:
    """Flag far residuals. Each stretch of time is predicted from the others, by absolute loss."""
    X = sensor.X.assign(time=sensor.X.time.astype("int64"), hour=sensor.X.time.dt.hour)
    blocks, residuals = np.arange(len(X)) * BLOCKS // len(X), np.empty(len(X))
    for left_out in (blocks == block for block in range(BLOCKS)):
        model = LGBMRegressor(objective="l1", verbose=-1).fit(X[~left_out], sensor.y[~left_out])
        residuals[left_out] = sensor.y[left_out] - model.predict(X[left_out])
    return _far(residuals)


def _scores(sensor: Sensor) -> tuple[bool, list[float]]:
    """Return whether the series has faults, and each way's F1 or else its share of false flags."""
    timed, plain = (
        relm.review(sensor.X, sensor.y, time=time).sort_values("row").probability.to_numpy() > 0.5
        for time in ("time", None)
    )
    wrong, sound = sensor.wrong == 1, sensor.wrong == 0
    ways = (timed, plain, by_rules(sensor), by_lightgbm(sensor))
    if np.nanmean(sensor.wrong) <= FEWEST_WRONG:
        return False, [flags[sound].mean() for flags in ways]
    return True, [2 * f[wrong].sum() / (f[wrong | sound].sum() + wrong.sum()) for f in ways]


def reviews(quick: bool) -> tuple[str, str]:
    """Return the tables of the series with faults, and of the sound ones."""
    results = [(sensor, *_scores(sensor)) for sensor in sensors(quick)]
    header = ["Series", "Part", "Wrong", *WAYS]
    tables = []
    for faulty, form in ((True, ".2f"), (False, ".2%")):
        chosen = sorted((r for r in results if r[1] == faulty), key=lambda r: r[0].part)
        rows = [(s.name, s.part, f"{np.nanmean(s.wrong):.1%}", scores) for s, _, scores in chosen]
        for part in ("development", "set aside", "all"):
            if scores := [scores for s, _, scores in chosen if part in (s.part, "all")]:
                rows.append(("**Mean**", part, "", np.mean(scores, axis=0)))
        lines = [[*row[:3], *(format(score, form) for score in row[3])] for row in rows]
        tables.append(markdown_table(header, lines))
    return tables[0], tables[1]


def means(faulty: str, sound: str) -> str:
    """Return the last line of each of those two tables."""
    titles = {"F1 where there are faults": faulty, "Rows flagged in sound series": sound}
    rows = [
        [title, *table.strip("| ").split(" | ")[-len(WAYS) :]] for title, table in titles.items()
    ]
    return markdown_table(["", *WAYS], rows)


def alarms(quick: bool) -> str:
    """Feed each series to a stream a day at a time, and read its alarm after each day."""
    rows = []
    for sensor in sorted(sensors(quick), key=lambda sensor: sensor.part):
        stream, days = relm.Stream(forget=0.999, missing="allow"), []
        for day in sensor.X.groupby(sensor.X.time.dt.date).indices.values():
            health = stream.update(sensor.X.iloc[day], sensor.y[day]).health
            if health.tuned_at is not None:
                wrong = sensor.wrong[day]
                days.append((health.region is not None, (wrong == 0).all(), wrong[-1] == 1))
        alarm, sound, faulty = np.transpose(days)
        counts = (sound, alarm & sound, faulty, alarm & faulty)
        rows.append([sensor.name, sensor.part, *(int(each.sum()) for each in counts)])
    rows.append(["**Total**", "", *(f"{total:,}" for total in np.sum([r[2:] for r in rows], 0))])
    header = ["Series", "Part", "Sound days", "False alarms", "Days that end in a fault", "Alarms"]
    return markdown_table(header, rows)
