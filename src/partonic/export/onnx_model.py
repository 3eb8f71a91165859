"""Prints a model as an ONNX graph in double precision, with a row for each pair."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper

from partonic.export.description import describe
from partonic.export.estimators import trace_estimator
from partonic.export.graph import Step, Value, schedule
from partonic.export.onnx_functions import COMPOSED
from partonic.reconstruct.model import Model
from partonic.version import __version__

OPSET = 17
INPUT = "observables"
ROWS = "pairs"
# Any other operation is the operator of that name, capitalised.
_OPERATORS = {"subtract": "Sub", "multiply": "Mul", "divide": "Div"}


def onnx_bytes(model: Model) -> bytes:
    outputs = _without_missing_functions(trace_estimator(model.estimator))
    steps, positions = schedule(outputs)
    printer = _OnnxPrinter()
    tensors: list[str] = []
    for step in steps:
        tensors.append(printer.define(step, [tensors[argument] for argument in step.arguments]))
    declared = []
    shape: list[str | int]
    for name, position in positions.items():
        tensor, kind, shape = tensors[position], TensorProto.DOUBLE, [ROWS, outputs[name].width]
        if name == "inRange":
            flat = printer.node("Squeeze", tensor, printer.constant([1]))
            tensor, kind, shape = printer.cast(flat, TensorProto.BOOL), TensorProto.BOOL, [ROWS]
        printer.nodes.append(helper.make_node("Identity", [tensor], [name], name))
        declared.append(helper.make_tensor_value_info(name, kind, shape))
    shape = [ROWS, len(model.analysis.observables)]
    inputs = [helper.make_tensor_value_info(INPUT, TensorProto.DOUBLE, shape)]
    document = helper.make_model_gen_version(
        helper.make_graph(printer.nodes, "partonic", inputs, declared, printer.constants),
        opset_imports=[helper.make_opsetid("", OPSET)],
        producer_name="partonic",
        producer_version=__version__,
    )
    facts, lists = describe(model)
    helper.set_model_props(document, {"partonic": json.dumps(facts | lists)})
    return bytes(document.SerializeToString())


def _without_missing_functions(outputs: Mapping[str, Value]) -> dict[str, Value]:
    steps, positions = schedule(outputs)
    values: list[Value] = []
    for step in steps:
        arguments = tuple(values[argument] for argument in step.arguments)
        if step.operation in COMPOSED:
            values.append(COMPOSED[step.operation](*arguments))
        else:
            values.append(Value(step.operation, step.width, arguments, step.data))
    return {name: values[position] for name, position in positions.items()}


class _OnnxPrinter:
    """Every tensor has a row per pair, or a single row if it does not depend on the pair."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        rows = self.node("Shape", INPUT, end=1)
        self._column_shape = self.node("Concat", rows, self.constant([1]), axis=0)

    def node(self, operator: str, *inputs: str, **attributes: Any) -> str:
        name = f"v{len(self.nodes)}"
        # Older versions of ONNX Runtime cannot optimise nodes without names.
        self.nodes.append(helper.make_node(operator, inputs, [name], name, **attributes))
        return name

    def constant(self, values: Any) -> str:
        name = f"c{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(np.asarray(values), name))
        return name

    def cast(self, tensor: str, kind: int = TensorProto.DOUBLE) -> str:
        return self.node("Cast", tensor, to=kind)

    def define(self, step: Step, arguments: list[str]) -> str:
        match step.operation:
            case "input":
                return INPUT
            case "constant":
                return self.constant(step.data[np.newaxis])
            case "take":
                return self.node("Gather", *arguments, self.constant(step.data), axis=1)
            case "join":
                columns = [self.node("Expand", item, self._column_shape) for item in arguments]
                return self.node("Concat", *columns, axis=1)
            case "matmul":
                # Not MatMul, into which ONNX Runtime fuses a neighbouring factor as a float32.
                return self.node("Gemm", *arguments, self.constant(step.data))
            case "less" | "equal":
                return self.cast(self.node(step.operation.capitalize(), *arguments))
            case "where":
                return self.node("Where", self.cast(arguments[0], TensorProto.BOOL), *arguments[1:])
            case "fmod":
                return self.node("Mod", *arguments, fmod=1)
            case "single_atan":
                return self.cast(self.node("Atan", self.cast(arguments[0], TensorProto.FLOAT)))
            case operation:
                return self.node(_OPERATORS.get(operation, operation.capitalize()), *arguments)
