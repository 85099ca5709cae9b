"""A quick run of the random graphs. `python -m random_graphs` runs others, or more."""

import pytest
from random_graphs.trial import Trial


@pytest.mark.parametrize("seed", range(120))
def test_random_graph(seed, tmp_path):
    trial = Trial(seed, tmp_path)
    try:
        trial.check(trial.graph.outputs)
    except AssertionError:
        pytest.fail(trial.shrink(), pytrace=False)
