"""A cell layer as arrays; cpp/features/cells.hpp says how it is evaluated."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from robustelm._support.state import Reader, State
from robustelm._types import FLOAT32, FLOAT64

if TYPE_CHECKING:
    from robustelm._io.onnx import Graph


def read_cells(reader: Reader, outputs: int) -> State:
    """Return a layer's state, with its shapes checked. The core checks its values."""
    inputs = reader.array("inputs", None, None, dtype=np.int64)
    blocks, depth = inputs.shape
    reader.require(1 <= depth <= 8, "inputs", "must have 1 to 8 columns")
    return {
        "inputs": inputs,
        "thresholds": reader.array("thresholds", blocks, depth, dtype=FLOAT64),
        "values": reader.array("values", blocks, outputs, 2**depth, dtype=FLOAT32),
        "levels": [
            {
                "column": int(table.number("column", 0, 2**31)),
                "values": table.array("values", None, outputs),
            }
            for table in reader.parts("levels")
        ],
    }


def _export_blocks(graph: Graph, cells: State, inputs: str) -> str:
    blocks, outputs, size = cells["values"].shape
    value = None
    for asked, thresholds in zip(cells["inputs"].T, cells["thresholds"].T, strict=True):
        above = graph.add("Greater", graph.add("Gather", inputs, asked, axis=1), thresholds)
        bit = graph.cast(above, np.int32)
        value = bit if value is None else graph.add("Add", graph.add("Add", value, value), bit)
    places = graph.add("Add", value, np.arange(blocks, dtype=np.int32) * size)
    table = cells["values"].transpose(0, 2, 1).reshape(blocks * size, outputs)
    values = graph.cast(graph.add("Gather", table, places, axis=0), FLOAT64)
    return graph.add("ReduceSum", values, np.array([1], np.int64), keepdims=0)


def _export_levels(graph: Graph, table: State, inputs: str) -> str:
    codes = graph.add("Gather", inputs, np.array(table["column"], np.int64), axis=1)
    # An unseen level has the code -1, which ONNX takes for the last row.
    values = np.vstack([table["values"], np.zeros(table["values"].shape[1])])
    return graph.add("Gather", values, graph.cast(codes, np.int64), axis=0)


def export_cells(graph: Graph, cells: State, inputs: str) -> str | None:
    """Add the nodes of a layer's sum, of shape (rows, outputs), unless the layer is empty.

    `inputs` names the encoded columns and then the guides, in float64, which the sum is in too.
    """
    terms = [_export_levels(graph, table, inputs) for table in cells["levels"]]
    if len(cells["inputs"]):
        terms.append(_export_blocks(graph, cells, inputs))
    return graph.add("Sum", *terms) if terms else None
