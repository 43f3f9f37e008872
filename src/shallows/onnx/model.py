"""A whole model as an ONNX file's bytes: its scorer, its decision and its metadata."""

import json
from typing import Any, NamedTuple

import numpy as np
from onnx import helper

from shallows import __version__
from shallows.base.errors import SettingError
from shallows.models.decision import Decision, ManyLabels, Number, OneLabel
from shallows.models.model import Model
from shallows.onnx.graph import OPSET, Graph, Value, joined
from shallows.onnx.scope import unfamiliar
from shallows.onnx.scores import Scores, Scoring, refusal

_MOST_BYTES = 2_000_000_000  # Protocol Buffers stop at 2 GiB.


class Output(NamedTuple):
    """A vector. Its length is None where that depends on the text."""

    name: str
    value: Value
    length: int | None


def input_names(model: Model) -> list[str]:
    """One for each text that the model reads."""
    fields = model.columns.text if model.columns else ("text_a", "text_b") if model.scorer.form == "pair" else ()
    return [f"{field}_utf8" for field in fields] if len(fields) > 1 else ["utf8"]


def to_onnx(model: Model) -> bytes:
    if model.scorer.form == "tokens":
        raise refusal("tags tokens")
    graph = Graph()
    fields = [Value(graph, name, np.dtype(np.uint8)) for name in input_names(model)]
    scoring = Scoring(fields)
    scores = scoring.scores(model.scorer)
    strange = unfamiliar(model.scope, scoring.text.words, scores.values, len(model.labels)) if model.scope else False
    outputs = [value.named(name).declared(length) for name, value, length in _outputs(model.decision, scores, strange)]
    if (size := sum(constant.ByteSize() for constant in graph.constants)) > _MOST_BYTES:
        raise SettingError(f"The model takes {size:,} bytes, past what one ONNX file holds. Lower its max_rows.")
    inputs = [field.declared(field.name.replace("utf8", "bytes")) for field in fields]
    body = helper.make_graph(graph.nodes, "shallows", inputs, outputs, graph.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    proto = helper.make_model_gen_version(
        body, opset_imports=opsets, producer_name="shallows", producer_version=__version__
    )
    helper.set_model_props(proto, {name: json.dumps(value) for name, value in _metadata(model).items()})
    return proto.SerializeToString()


def _outputs(decision: Decision, scores: Scores, strange: Value | bool) -> list[Output]:
    values, known = scores
    if type(decision) is Number:
        held = values.at_least(decision.limits[0]).at_most(decision.limits[1]) if decision.limits else values
        return [Output("prediction", known.choose(held, decision.mean), 1)]
    # In double precision, since a threshold can be nearer to 1 than a float32.
    odds, refusals = values.astype(np.float64), []
    if type(decision) is ManyLabels:
        probabilities = known.choose(odds.apply("Sigmoid"), decision.prior)
        given = ~(probabilities < decision.thresholds) & known
    elif type(decision) is OneLabel:
        # Of two labels, a lone score is the second's log odds.
        odds = joined([0], odds)[-len(decision.labels) :]
        probabilities = known.choose(odds.apply("Softmax"), decision.prior)
        given = _one_label(decision, probabilities)
        if decision.may_abstain:
            unfamiliar = (~known | strange).flat()
            given &= ~unfamiliar
            abstains = given.astype(np.int64).sum().equals(0).flat()
            refusals = [Output("abstains", abstains, 1), Output("unfamiliar", unfamiliar, 1)]
    else:
        raise refusal(f"has a decision of the kind {decision.kind!r}")
    # An output, because a session in JavaScript hides the metadata.
    labels = values.graph.constant([str(label).encode(errors="replace") for label in decision.labels], object)
    return [
        Output("probabilities", probabilities.astype(np.float32), len(decision.labels)),
        *refusals,
        Output("prediction", labels[given], None),
        Output("labels", labels, len(decision.labels)),
    ]


def _one_label(decision: OneLabel, probabilities: Value) -> Value:
    """A mask of the labels, in which at most one is set."""
    reached = ~(probabilities < decision.thresholds)
    candidates = reached.choose(probabilities, 0) if decision.favours_one else probabilities
    likeliest = candidates.apply("ArgMax", dtype=np.int64).equals(np.arange(len(decision.labels)))
    return likeliest & reached


def _metadata(model: Model) -> dict[str, Any]:
    decision = model.decision
    facts: dict[str, Any] = {"task": model.task, "labels": model.labels}
    if isinstance(decision, ManyLabels):
        facts["thresholds"] = decision.thresholds.tolist()
    if isinstance(decision, OneLabel):
        facts["abstain_below"] = decision.abstain_below
    return facts
