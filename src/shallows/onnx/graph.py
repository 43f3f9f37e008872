"""ONNX graphs written as array expressions."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import count
from typing import Any

import numpy as np
import onnx
from numpy.typing import DTypeLike
from onnx import helper, numpy_helper

OPSET = 18  # The first with bitwise operators.


@dataclass(eq=False)
class Graph:
    """The nodes and constants so far."""

    nodes: list[onnx.NodeProto] = field(default_factory=list)
    constants: list[onnx.TensorProto] = field(default_factory=list)
    names: Iterator[int] = field(default_factory=count)

    def value(self, dtype: DTypeLike) -> "Value":
        return Value(self, f"v{next(self.names)}", np.dtype(dtype))

    def constant(self, values: Any, dtype: DTypeLike | None = None) -> "Value":
        if isinstance(values, Value):
            return values
        array = np.asarray(values, dtype)
        constant = self.value(array.dtype)
        self.constants.append(numpy_helper.from_array(array, constant.name))
        return constant

    def several(self, operator: str, inputs: Sequence[Any], dtypes: Sequence[DTypeLike], **attributes: Any) -> Any:
        """The outputs of a new node. An input that is not a `Value` becomes a constant."""
        outputs = [self.value(dtype) for dtype in dtypes]
        names = [self.constant(given).name for given in inputs]
        self.nodes.append(helper.make_node(operator, names, [output.name for output in outputs], **attributes))
        return outputs

    def range(self, stop: "Value") -> "Value":
        return self.constant(0).apply("Range", stop, 1)

    def repeat(self, times: "Value", start: "Value", step: Callable[["Value", "Value"], "Value"]) -> "Value":
        """Replace a vector by step(turn, vector), so many times."""
        turn, going, state = self.value(np.int64), self.value(np.bool_), self.value(start.dtype)
        before = len(self.nodes)
        still_going, stepped = going.apply("Identity"), step(turn, state)
        inputs = [turn.declared(), going.declared(), state.declared(None)]
        body = helper.make_graph(self.nodes[before:], "step", inputs, [still_going.declared(), stepped.declared(None)])
        del self.nodes[before:]
        return times.apply("Loop", True, start, dtype=start.dtype, body=body)


def _binary(operator: str, *, logical: str = "", result: DTypeLike | None = None, **attributes: Any) -> Any:
    def method(self: "Value", other: Any) -> "Value":
        chosen = logical if logical and self.dtype == np.bool_ else operator
        return self.apply(chosen, self.graph.constant(other, self.dtype), dtype=result, **attributes)

    return method


@dataclass(frozen=True, eq=False)
class Value:
    """A tensor in a graph. Python's operators add nodes, and give a plain number the tensor's type."""

    graph: Graph
    name: str
    dtype: np.dtype

    __add__, __sub__, __mul__, __mod__ = map(_binary, ("Add", "Sub", "Mul", "Mod"))
    __truediv__ = __floordiv__ = _binary("Div")  # Whole numbers round towards zero.
    __and__, __or__ = _binary("BitwiseAnd", logical="And"), _binary("BitwiseOr", logical="Or")
    __xor__, __matmul__ = _binary("BitwiseXor"), _binary("MatMul")
    __rshift__ = _binary("BitShift", direction="RIGHT")  # For unsigned numbers only.
    __lt__, __gt__ = _binary("Less", result=np.bool_), _binary("Greater", result=np.bool_)
    equals, at_most, at_least = _binary("Equal", result=np.bool_), _binary("Min"), _binary("Max")

    def apply(self, operator: str, *others: Any, dtype: DTypeLike | None = None, **attributes: Any) -> "Value":
        dtypes = [self.dtype if dtype is None else dtype]
        output: Value = self.graph.several(operator, [self, *others], dtypes, **attributes)[0]
        return output

    def __invert__(self) -> "Value":
        return self.apply("Not")

    def __getitem__(self, chosen: Any) -> "Value":
        """Rows by a slice, a mask or their positions."""
        if isinstance(chosen, slice):
            return self.apply("Slice", [chosen.start or 0], [chosen.stop or np.iinfo(np.int32).max])
        is_mask = isinstance(chosen, Value) and chosen.dtype == np.bool_
        return self.apply("Compress" if is_mask else "Gather", chosen, axis=0)

    def pick(self, table: Any) -> "Value":
        """table[self]."""
        return self.graph.constant(table)[self]

    def astype(self, dtype: DTypeLike) -> "Value":
        return self.apply("Cast", dtype=dtype, to=helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def choose(self, chosen: "Value", otherwise: Any) -> "Value":
        return self.apply("Where", chosen, self.graph.constant(otherwise, chosen.dtype), dtype=chosen.dtype)

    def column(self) -> "Value":
        return self.apply("Unsqueeze", [1])

    def flat(self) -> "Value":
        return self.apply("Reshape", [-1])

    def size(self) -> "Value":
        return self.apply("Size", dtype=np.int64)

    def sum(self, axis: int = 0) -> "Value":
        """The axis is never negative: before 1.32, ONNX Runtime then leaves an empty tensor unsummed."""
        return self.apply("ReduceSum", [axis], keepdims=0)

    def max(self) -> "Value":
        return self.apply("ReduceMax", keepdims=0)

    def nonzero(self, axes: int = 1) -> list["Value"]:
        positions = self.apply("NonZero", dtype=np.int64)
        return [positions[axis] for axis in range(axes)]

    def unique(self) -> tuple["Value", "Value", "Value", "Value"]:
        """A vector's distinct values, where each first occurs, each item's place among them, and their counts."""
        distinct, firsts, places, counts = self.graph.several("Unique", [self.astype(np.int64)], [np.int64] * 4)
        return distinct.astype(self.dtype), firsts, places, counts

    def seen(self) -> "Value":
        """How many of a mask's values are set, up to and including each."""
        return self.astype(np.int64).apply("CumSum", 0)

    def filled(self, value: Any, dtype: DTypeLike) -> "Value":
        """A tensor of this shape."""
        return self.graph.constant(value, dtype).apply("Expand", self.apply("Shape", dtype=np.int64))

    def declared(self, *shape: int | str | None) -> onnx.ValueInfoProto:
        return helper.make_tensor_value_info(self.name, helper.np_dtype_to_tensor_dtype(self.dtype), shape)

    def named(self, name: str) -> "Value":
        self.graph.nodes.append(helper.make_node("Identity", [self.name], [name]))
        return Value(self.graph, name, self.dtype)


def joined(*parts: Any) -> Value:
    """Vectors end to end, of which at least one is a `Value`."""
    lead = next(part for part in parts if isinstance(part, Value))
    first, *rest = (lead.graph.constant(part, lead.dtype) for part in parts)
    return first.apply("Concat", *rest, axis=0)
