"""A model as one C++ header. Names and labels appear in it only as string literals."""

import hashlib
import re
import textwrap
from collections.abc import Sequence
from importlib.resources import files
from string import Template

from partonic.analysis.variations import SCALE
from partonic.export.cpp import statements, string_literal
from partonic.export.description import describe
from partonic.export.estimators import trace_estimator, variation_output
from partonic.export.expressions import trace_observables
from partonic.reconstruct.model import Model


def header_text(model: Model, stem: str) -> str:
    """The header, whose struct is named after `stem`."""
    analysis, outputs = model.analysis, trace_estimator(model.estimator)
    facts, lists = describe(model)
    members = {f"result.{name}[{{}}]": outputs[name] for name in ("value", "err")}
    for index, name in enumerate(lists["variation_names"]):
        members[f"result.variationErr[{index}][{{}}]"] = outputs[variation_output(name)]
    if has_scale := SCALE in lists["variation_names"]:
        members["result.scaleErr[{}]"] = outputs[variation_output(SCALE)]
    members["result.inRange"] = outputs["inRange"]
    body = ["Prediction result;", *statements(members), "return result;"]
    functions = [_function("predict", list(analysis.observables), body)]
    lists["object_variable_names"] = []
    if observables := trace_observables(analysis):
        lists["object_variable_names"] = list(analysis.object_variables)
        arguments = ", ".join(f"x[{index}]" for index in range(observables.width))
        body = [f"double x[{observables.width}];", *statements({"x[{}]": observables})]
        body.append(f"return predict({arguments});")
        functions.append(_function("predict_from_objects", analysis.object_variables, body))
    constants = [
        *(f"const char *{key} = {string_literal(text)}" for key, text in facts.items()),
        *(_strings(key, texts) for key, texts in lists.items()),
        f"bool has_scaleErr = {str(has_scale).lower()}",
    ]
    targets = len(analysis.targets)
    parts = {
        "name": "_".join(["partonic", *(re.findall("[A-Za-z0-9]+", stem) or ["model"])]),
        "first_target": string_literal(next(iter(analysis.targets))),
        "constants": "\n".join(f"  static constexpr {constant};" for constant in constants),
        "targets": str(targets),
        "scale_member": f"    double scaleErr[{targets}];  // the spread over scale variations\n"
        if has_scale
        else "",
        "functions": textwrap.indent("\n\n".join(functions), "  "),
    }
    digest = hashlib.sha256("\n".join(parts.values()).encode()).hexdigest()[:16]
    template = files(__package__).joinpath("model.h.in").read_text(encoding="ascii")
    return Template(template).substitute(parts, digest=digest)


def _strings(name: str, texts: Sequence[str]) -> str:
    literals = ", ".join(map(string_literal, texts))
    return f"std::array<const char *, {len(texts)}> {name} = {{{literals}}}"


def _function(name: str, inputs: Sequence[str], body: list[str]) -> str:
    """It takes single numbers: an array would fill up with zeros if the caller forgot one."""
    parameters = [f"x{index}" for index in range(len(inputs))]
    endings = [","] * (len(inputs) - 1) + [") {"]
    declarations = (
        f"    double {parameter}{ending}  // {string_literal(text)}"
        for parameter, ending, text in zip(parameters, endings, inputs, strict=True)
    )
    body = [f"const double input[] = {{{', '.join(parameters)}}};", *body]
    lines = [f"static Prediction {name}(", *declarations, *(f"  {line}" for line in body), "}"]
    return "\n".join(lines)
