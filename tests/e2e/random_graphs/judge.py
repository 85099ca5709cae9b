"""Decides whether outputs are right: by ONNX Runtime, with onnx.reference as the tie-break."""

import contextlib
import functools

import numpy as np
from onnx.reference import ReferenceEvaluator
from support import assert_close, reference_session


def magnitude(array):
    return max(1.0, float(np.abs(array.astype(float)).max(initial=0, where=np.isfinite(array))))


@np.errstate(invalid="ignore", over="ignore")
def assert_agree(got, want, tolerance, least_scale):
    """Rounding errors grow with the largest value that took part, not with each result."""
    margin = tolerance and tolerance * max(least_scale, magnitude(want))
    actual, expected = (f"{array.dtype}{list(array.shape)}" for array in (got, want))
    assert actual == expected, f"it is {actual}, not {expected}"
    if not np.all(np.abs(got - want) <= margin if margin else got == want):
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
        """Each output stands alone, since the references may each be wrong about another one."""

        @functools.cache
        def ask(run):
            with contextlib.suppress(Exception):
                return run(feeds)
            return None

        def find_answers():
            """Each with the least scale of its rounding errors."""
            for run in (self.run_reference, self.run_tie_break):
                if ask(run):
                    yield ask(run), 1.0
            # Large values may have cancelled, and left their rounding errors of a few ulps.
            if largest := ask(self.largest_intermediate):
                yield ask(self.run_reference) or ask(self.run_tie_break), largest / 100

        if not (ask(self.run_reference) or ask(self.run_tie_break)):
            raise Unjudged
        for index, (got, value) in enumerate(zip(actual, self.outputs, strict=True)):
            disagreements = []
            for answer, scale in find_answers():
                try:
                    assert_agree(got, np.asarray(answer[index]), value.tolerance, scale)
                    break
                except AssertionError as error:
                    disagreements.append(error)
            else:
                raise AssertionError(f"{value.name}: {disagreements[0]}")
