"""A quick run of the random graphs. `python -m random_graphs` runs others, or more."""

import numpy as np
import pytest
from random_graphs import GENERATORS
from random_graphs.judge import Judge
from random_graphs.sizes import shape_at
from random_graphs.trial import Trial


@pytest.mark.parametrize("seed", range(120))
@pytest.mark.parametrize("generator", GENERATORS)
def test_random_graph(generator, seed, tmp_path):
    trial = Trial(GENERATORS[generator](seed), tmp_path)
    try:
        trial.check(trial.graph.outputs)
    except AssertionError as fault:
        pytest.fail(trial.describe(fault), pytrace=False)


def test_idioms_have_the_shapes_that_their_generator_expects(tmp_path):
    """Only then are their runs valid, so that any refusal is a fault."""
    for seed in range(200):
        trial = Trial(GENERATORS["idioms"](seed), tmp_path)
        values = trial.graph.values[1:]
        judge = Judge(trial.graph, values)
        for run, [example, *_] in enumerate(trial.runs):
            arrays = judge.run_reference({i.name: example[i.name] for i in judge.model.graph.input})
            assert [list(a.shape) for a in arrays] == [shape_at(v.shape, run) for v in values], seed


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("generator", GENERATORS)
def test_the_judge_notices_any_wrong_output(generator, seed, tmp_path):
    trial = Trial(GENERATORS[generator](seed), tmp_path)
    judge = Judge(trial.graph, trial.graph.outputs)
    feeds = {port.name: trial.runs[0][0][port.name] for port in judge.model.graph.input}
    right = judge.run_reference(feeds)
    judge.check(right, feeds)
    for index, array in enumerate(right):
        if array.size:
            wrong = np.asarray(array == 0).astype(array.dtype)
            with pytest.raises(AssertionError, match=judge.outputs[index].name):
                judge.check([*right[:index], wrong, *right[index + 1 :]], feeds)
