"""The random ops: their distributions, and how they follow from the seed."""

import numpy as np
import pytest
from op_cases import make_graph

import tensorc

COUNT = 200_000
ERROR = 5 / COUNT**0.5
"""Five standard errors of a mean of draws whose deviation is 1."""


@pytest.mark.parametrize(("element", "dtype"), [("float", "f"), ("double", "d")])
def test_uniform_and_normal(element, dtype, compile_model):
    body = """u = RandomUniformLike<low=-1.0, high=3.0>(x)
              g = RandomNormalLike<mean=2.0, scale=0.5>(x)
              y = Concat<axis=0>(u, g)"""
    model = compile_model(make_graph(f"{element}[1, n] x", body))
    uniform, normal = model.run(x=np.zeros((1, COUNT), dtype))[0].astype("d")
    assert uniform.min() >= -1 and uniform.max() < 3
    np.testing.assert_allclose(np.histogram(uniform, 4, (-1, 3))[0] / COUNT, 0.25, atol=ERROR / 2)
    standard = (normal - 2) / 0.5
    np.testing.assert_allclose([standard.mean(), standard.std()], [0, 1], atol=ERROR)
    np.testing.assert_allclose(np.mean(abs(standard) < 1), 0.6827, atol=ERROR / 2)
    correlations = np.corrcoef([uniform, np.roll(uniform, 1), normal, np.roll(normal, 1)])
    np.testing.assert_allclose(correlations, np.eye(4), atol=ERROR)


def test_bernoulli(compile_model):
    model = compile_model(make_graph("float[3, n] p", "y = Bernoulli(p)"))
    (draws,) = model.run(p=np.float32([[0], [0.2], [1]]).repeat(COUNT, 1))
    assert not draws[0].any() and draws[2].all()
    np.testing.assert_allclose(draws[1].mean(), 0.2, atol=ERROR / 2)


def test_multinomial(compile_model):
    model = compile_model(make_graph("float[n, c] x", f"y = Multinomial<sample_size={COUNT}>(x)"))
    (draws,) = model.run(x=np.float32([[0, -np.inf, np.log(3), -np.inf]]))
    assert set(draws[0]) == {0, 2}
    np.testing.assert_allclose(np.mean(draws == 2), 0.75, atol=ERROR / 2)


def test_draws_follow_from_the_seed_alone(compile_model):
    library = compile_model(make_graph("", "y = RandomNormal<shape=[300, 1000]>()")).library

    def draw_twice(**options):
        session = tensorc.InferenceSession(library, **options)
        return np.stack([session.run(None, {})[0] for _ in range(2)])

    draws = draw_twice(seed=7, threads=1)
    assert np.mean(draws[0] == draws[1]) < 0.001
    np.testing.assert_array_equal(draws, draw_twice(seed=7, threads=2))
    assert np.mean(draws == draw_twice(seed=8)) < 0.001
