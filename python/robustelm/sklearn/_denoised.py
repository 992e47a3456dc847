"""Any regressor, trained on the rows that `denoise` keeps."""

from __future__ import annotations

from collections.abc import Mapping
from inspect import signature
from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, RegressorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import get_tags
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)

from robustelm._api import denoise
from robustelm._input.arrays import Names, as_numbers, is_sparse
from robustelm._input.libraries import as_narwhals
from robustelm._input.reading import is_frame, require_columns
from robustelm._input.targets import as_weights
from robustelm._settings.hidden import Hidden
from robustelm._settings.methods import Method
from robustelm._types import Array, Missing, Seed, Table
from robustelm._warnings import InputWarning, warn
from robustelm.sklearn._base import (
    UNREQUESTED,
    TableEstimator,
    all_or_nothing,
    checked_inputs,
    require_targets,
)


def _labels(X: Table) -> Names:
    return tuple(X.columns) if hasattr(X, "iloc") else None  # other frames have only text labels


def _kept(table: Any, kept: Array) -> Any:
    """Return the kept rows of anything that has a value for each row, and any other as it is."""
    shape = getattr(table, "shape", None)
    has_length = hasattr(table, "__len__") and not isinstance(table, (str, Mapping))
    if (((len(table),) if has_length else ()) if shape is None else shape[:1]) != kept.shape:
        return table
    rows = np.flatnonzero(kept)
    if hasattr(table, "iloc"):
        return table.iloc[rows]
    if is_frame(table) and (frame := as_narwhals(table)) is not None:
        return frame[rows].to_native()
    if isinstance(table, (list, tuple)):
        return [table[row] for row in rows]
    return (table.tocsr() if is_sparse(table) else np.asanyarray(table))[rows]


def _weights_parameter(estimator: Any) -> str | None:
    """Return the name under which `fit` takes weights when there is no routing, if it does."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return (name := _weights_parameter(last)) and f"{step}__{name}"
    parameters = signature(estimator.fit).parameters.values()
    takes = any(p.name == "sample_weight" or p.kind is p.VAR_KEYWORD for p in parameters)
    return "sample_weight" if takes else None


class DenoisedRegressor(MetaEstimatorMixin, RegressorMixin, TableEstimator):  # type: ignore[misc]
    """Drops the rows whose targets look wrong, then trains another regressor on the rest.

    Parameters
    ----------
    estimator : regressor
        It is cloned. A frame reaches it as it was given, with any text and gaps.
    method, hidden, missing, random_state, n_threads
        As in `robustelm.denoise`.

    Attributes
    ----------
    estimator_ : regressor
    outliers_ : ndarray of bool of shape (n_rows,)
        The rows that were dropped as wrong.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features_in_,)
        Only if X had column names.
    """

    __metadata_request__fit = UNREQUESTED

    def __init__(
        self,
        estimator: Any,
        method: Method | None = None,
        *,
        hidden: Hidden | None = None,
        missing: Missing = "auto",
        random_state: Seed = 0,
        n_threads: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.method = method
        self.hidden = hidden
        self.missing = missing
        self.random_state = random_state
        self.n_threads = n_threads

    def fit(
        self,
        X: Table,
        y: Table,
        sample_weight: Table = None,
        *,
        groups: Table = None,
        time: Table = None,
        verified: Table = None,
        **params: Any,
    ) -> DenoisedRegressor:
        """Fit X of shape (n_rows, n_features) to y of shape (n_rows,) or (n_rows, n_outputs).

        The weights and any other `params` go on to the inner regressor, for the rows that are kept.
        Under metadata routing it gets those that it requests, and the weights unless it declines.
        ``groups``, ``time`` and ``verified`` are as in `robustelm.denoise`. They go on too, if the
        inner regressor requests them or, without routing, its `fit` names them.
        """
        require_targets(self, y)
        with all_or_nothing(self):
            X = checked_inputs(self, X, reset=True)
            self._labels = _labels(X)
            structure = {"groups": groups, "time": time, "verified": verified}
            own, passed_on = self._shared_out(sample_weight, structure)
            kept = denoise(
                X,
                y,
                self.method,
                hidden=self.hidden,
                missing=self.missing,
                random_state=self.random_state,
                n_threads=self.n_threads,
                **own,
            )
            self.outliers_ = ~kept
            if sample_weight is not None:
                params["sample_weight"] = as_weights(sample_weight, len(kept))
            if own.get("sample_weight") is not None:
                self.outliers_ &= params["sample_weight"] > 0
            params = self._for_fit({**params, **passed_on})
            params = {name: _kept(value, kept) for name, value in params.items()}
            rows, targets = _kept(X, kept), as_numbers(y, "y")[kept]
            self.estimator_ = clone(self.estimator).fit(rows, targets, **params)
        return self

    def _shared_out(
        self, sample_weight: Table, structure: dict[str, Any]
    ) -> tuple[dict[str, Any], dict[str, Any]]:
        """Return the arguments of `denoise`, and those of `structure` that go on."""
        given = {name: value for name, value in structure.items() if value is not None}
        own = {"sample_weight": sample_weight, **given}
        if get_config()["enable_metadata_routing"]:
            taken = get_routing_for_object(self.estimator).consumes("fit", given)
            for name in filter(self._declines, ("sample_weight", *taken)):
                del own[name]
        else:
            taken = given.keys() & signature(self.estimator.fit).parameters
        return own, {name: given[name] for name in taken}

    def _for_fit(self, params: dict[str, Any]) -> dict[str, Any]:
        """Return what the inner regressor's `fit` takes, under its own names."""
        if get_config()["enable_metadata_routing"]:
            return dict(process_routing(self, "fit", **params).estimator.fit)
        if "sample_weight" in params:
            weights, name = params.pop("sample_weight"), _weights_parameter(self.estimator)
            if name:
                return {name: weights, **params}
            if len(np.unique(weights[weights > 0])) > 1:
                inner = type(self.estimator).__name__
                warn(
                    f"{inner} takes no weights, so they only help to find wrong rows", InputWarning
                )
        return params

    def predict(self, X: Table, **params: Any) -> Any:
        """Return the inner regressor's predictions for X, of shape (n_rows, n_features)."""
        X = checked_inputs(self, X, reset=False)
        if is_frame(X):  # scikit-learn compares labels only if they are text
            require_columns(X.shape[1], _labels(X), self.n_features_in_, self._labels)
        if get_config()["enable_metadata_routing"]:
            params = process_routing(self, "predict", **params).estimator.predict
        return self.estimator_.predict(X, **params)

    def get_metadata_routing(self) -> Any:
        """Return what this estimator and the inner one request, as scikit-learn's router."""
        inner = get_routing_for_object(self.estimator)
        undecided = isinstance(inner, MetadataRequest) and (
            inner.fit.requests.get("sample_weight", False) is None
        )
        if undecided and not self._declines("sample_weight"):
            inner.fit.add_request(param="sample_weight", alias=True)
        calls = MethodMapping().add(caller="fit", callee="fit")
        calls.add(caller="predict", callee="predict")
        router = MetadataRouter(owner=type(self).__name__).add_self_request(self)
        return router.add(estimator=inner, method_mapping=calls)

    def _declines(self, name: str) -> bool:
        return super().get_metadata_routing().fit.requests[name] is False

    def _from_format_1(self, attributes: dict[str, Any]) -> dict[str, Any]:
        return {**super()._from_format_1(attributes), "_labels": None}

    def __sklearn_tags__(self) -> Any:
        tags, inner = super().__sklearn_tags__(), get_tags(self.estimator)
        tags.input_tags.sparse = inner.input_tags.sparse
        tags.input_tags.categorical = inner.input_tags.categorical
        tags.input_tags.allow_nan &= inner.input_tags.allow_nan
        tags.target_tags.multi_output = inner.target_tags.multi_output
        return tags
