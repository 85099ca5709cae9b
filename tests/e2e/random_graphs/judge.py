"""Decides whether outputs are right: by ONNX Runtime, with onnx.reference as the tie-break."""

import contextlib

import numpy as np
from onnx.reference import ReferenceEvaluator
from support import assert_close, reference_session


def magnitude(array):
    return max(1.0, float(np.abs(array.astype(float)).max(initial=0, where=np.isfinite(array))))


@np.errstate(invalid="ignore", over="ignore")
def assert_agree(actual, expected, outputs, least_scale=1.0):
    """Rounding errors grow with the largest value that took part, not with each result."""
    for got, want, value in zip(actual, map(np.asarray, expected), outputs, strict=True):
        margin = value.tolerance and value.tolerance * max(least_scale, magnitude(want))
        is_alike = (got.dtype, got.shape) == (want.dtype, want.shape)
        if not (is_alike and np.all(np.abs(got - want) <= margin if margin else got == want)):
            assert_close([got], [want], rtol=0, atol=margin)


class Unjudged(Exception):
    """Neither reference can run the model."""


class Judge:
    def __init__(self, graph, outputs, cuts=()):
        self.graph, self.outputs, self.cuts = graph, outputs, cuts
        self.model = graph.to_model(outputs, cuts)
        self.session = None

    def run_reference(self, feeds):
        self.session = self.session or reference_session(self.model.SerializeToString())
        return self.session.run(None, feeds)

    def run_tie_break(self, feeds):
        with np.errstate(all="ignore"):
            return ReferenceEvaluator(self.model).run(None, feeds)

    def largest_intermediate(self, feeds):
        made = {name for node in self.model.graph.node for name in node.output}
        floats = [v for v in self.graph.values if v.name in made and v.is_float]
        arrays = floats and Judge(self.graph, floats, self.cuts).run_reference(feeds)
        return max(map(magnitude, arrays), default=1.0)

    def check(self, actual, feeds):
        answers, disagreement = [], None
        for run in (self.run_reference, self.run_tie_break):
            try:
                answers.append(run(feeds))
            except Exception:
                continue
            try:
                return assert_agree(actual, answers[-1], self.outputs)
            except AssertionError as error:
                disagreement = disagreement or error
        if not answers:
            raise Unjudged
        # Large values may have cancelled, and left their rounding errors of a few ulps.
        with contextlib.suppress(Exception):
            scale = self.largest_intermediate(feeds) / 100
            return assert_agree(actual, answers[0], self.outputs, scale)
        raise disagreement
