"""A whole model as an ONNX file's bytes: its scorer, its decision and its metadata."""

import json
from typing import Any

import numpy as np
from onnx import helper

from shallows import __version__
from shallows.base.errors import SettingError
from shallows.models.decision import Decision, ManyLabels, Number, OneLabel
from shallows.models.model import Model
from shallows.onnx.graph import OPSET, Graph, Value, joined
from shallows.onnx.scope import unfamiliar
from shallows.onnx.scores import Scores, Scoring, refusal
from shallows.onnx.tokens import tokenise
from shallows.text.tokeniser import Tokeniser

_OTHER_FORMS = {"fields": "reads several fields apart", "pair": "reads pairs", "tokens": "tags tokens"}
_MOST_BYTES = 2_000_000_000  # Protocol Buffers stop at 2 GiB.


def to_onnx(model: Model) -> bytes:
    if model.scorer.form != "text":
        raise refusal(_OTHER_FORMS[model.scorer.form])
    graph = Graph()
    utf8 = Value(graph, "utf8", np.dtype(np.uint8))
    scoring = Scoring(tokenise(utf8, Tokeniser()))
    scores = scoring.scores(model.scorer)
    strange = unfamiliar(model.scope, scoring.words, scores.values, len(model.labels)) if model.scope else False
    outputs = [value.named(name).declared(*shape) for name, value, shape in _outputs(model.decision, scores, strange)]
    if (size := sum(constant.ByteSize() for constant in graph.constants)) > _MOST_BYTES:
        raise SettingError(f"The model takes {size:,} bytes, past what one ONNX file holds. Lower its max_rows.")
    body = helper.make_graph(graph.nodes, "shallows", [utf8.declared("bytes")], outputs, graph.constants)
    opsets = [helper.make_opsetid("", OPSET)]
    proto = helper.make_model_gen_version(
        body, opset_imports=opsets, producer_name="shallows", producer_version=__version__
    )
    helper.set_model_props(proto, {name: json.dumps(value) for name, value in _metadata(model).items()})
    return proto.SerializeToString()


def _outputs(decision: Decision, scores: Scores, strange: Value | bool) -> list[tuple[str, Value, tuple[int, ...]]]:
    """Each output's name, value and shape."""
    values, known = scores
    if type(decision) is Number:
        held = values.at_least(decision.limits[0]).at_most(decision.limits[1]) if decision.limits else values
        return [("prediction", known.choose(held, decision.mean), (1,))]
    if type(decision) is ManyLabels:
        return [("probabilities", known.choose(values.apply("Sigmoid"), decision.prior), (len(decision.labels),))]
    if type(decision) is not OneLabel:
        raise refusal(f"has a decision of the kind {decision.kind!r}")
    # Of two labels, a lone score is the second's log odds.
    odds = joined([0], values)[-len(decision.labels) :]
    probabilities = known.choose(odds.apply("Softmax"), decision.prior)
    outputs: list[tuple[str, Value, tuple[int, ...]]] = [("probabilities", probabilities, (len(decision.labels),))]
    if decision.abstain_below is not None:
        least = odds.apply("ArgMax", dtype=np.int64).pick(np.full(len(decision.labels), decision.abstain_below))
        confidence = odds.astype(np.float64).apply("Softmax").max()  # A threshold can be nearer to 1 than a float32.
        outputs.append(("abstains", (confidence < least) | ~known | strange, (1,)))
    return outputs


def _metadata(model: Model) -> dict[str, Any]:
    decision = model.decision
    facts: dict[str, Any] = {"task": model.task, "labels": model.labels}
    if isinstance(decision, ManyLabels):
        facts["thresholds"] = decision.thresholds.tolist()
    if isinstance(decision, OneLabel):
        facts["abstain_below"] = decision.abstain_below
    return facts
