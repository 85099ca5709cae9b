"""The operators of `ai.onnx.ml` other than trees, and TfIdfVectorizer, in forms that the exported
pipelines of test_ml_pipelines.py do not reach."""

import itertools

import numpy as np
import onnx
import pytest
from random_trees import ml_model
from support import SIZES, make_model, random

from tensorc import InputError

ROWS = {"x": (np.float32, ("n", 4))}


def reals(count, seed=0):
    return random(count, seed=seed).tolist()


@pytest.mark.parametrize("transform", ["NONE", "LOGISTIC", "SOFTMAX", "SOFTMAX_ZERO"])
@pytest.mark.parametrize(("scores", "labels"), [(1, [3, 9]), (3, [3, 9, -1])])
def test_linear_classifier(compile_model, transform, scores, labels):
    attributes = {"coefficients": reals(4 * scores), "intercepts": reals(scores, 1)}
    attributes |= {"classlabels_ints": labels, "post_transform": transform}
    model = compile_model(ml_model("LinearClassifier", ROWS, "ly", **attributes))
    for n in SIZES:
        model.check(x=random((n, 4)))


@pytest.mark.parametrize("kernel", ["LINEAR", "POLY", "RBF", "SIGMOID"])
@pytest.mark.parametrize("counts", [[3, 2], [2, 5, 1, 3, 4]])
def test_svm_classifier_with_probabilities(compile_model, kernel, counts):
    vectors, pairs = sum(counts), len(counts) * (len(counts) - 1) // 2
    attributes = {
        "kernel_type": kernel,
        "kernel_params": [0.2, 0.5, 3.0],
        "vectors_per_class": counts,
        "support_vectors": reals(4 * vectors),
        "coefficients": reals((len(counts) - 1) * vectors, 1),
        "rho": reals(pairs, 2),
        "prob_a": [-0.5] * pairs,
        "prob_b": reals(pairs, 3),
        "classlabels_strings": list("abcde"[: len(counts)]),
    }
    model = compile_model(ml_model("SVMClassifier", ROWS, "ly", **attributes))
    for n in SIZES[1:]:
        model.check(x=random((n, 4)))
    assert model.run(x=random((0, 4)))[1].shape == (0, len(counts))


def test_radial_kernel_of_many_features_far_from_zero(compile_model):
    vectors = (random((9, 100)) + 1000).ravel().tolist()
    attributes = {"kernel_type": "RBF", "kernel_params": [0.01, 0.0, 0.0], "n_supports": 9}
    attributes |= {"support_vectors": vectors, "coefficients": reals(9), "rho": [0.5]}
    model = compile_model(ml_model("SVMRegressor", {"x": ("f", ("n", 100))}, **attributes))
    model.check(x=random((17, 100), seed=1) + 1000)


def test_svms_without_support_vectors_are_linear(compile_model):
    common = {"rho": [0.25], "kernel_params": [0.0] * 3}
    regressor = ml_model("SVMRegressor", ROWS, coefficients=reals(4), one_class=1, **common)
    classifier = ml_model(
        "SVMClassifier", ROWS, "ly", coefficients=reals(12), classlabels_ints=[1, 2, 4], **common
    )
    for model in (regressor, classifier):
        compile_model(model).check(x=random((17, 4)))


NUMBERS = np.float32([[0, -0.0, 2, np.nan], [-1, -3, -2, -4], [0, 0, 0, 0], [7, 2.5, 1e9, 2]])
INTEGERS = np.int64([[0, 7, -2, 2**40], [2, 2, 9, -(2**63)]])
STRINGS = np.array([["b", "", "é", "unknown"], ["a", "a", "B", "b"]], object)
CASES = {
    "scaler": ("Scaler", INTEGERS, {"offset": [1.0], "scale": [0.5]}),
    "scaler_f64": ("Scaler", NUMBERS.astype("d"), {"offset": reals(4), "scale": reals(4, 1)}),
    "imputer_zero": ("Imputer", NUMBERS, {"imputed_value_floats": reals(4)}),
    "imputer_integers": (
        "Imputer",
        INTEGERS,
        {"imputed_value_int64s": [5], "replaced_value_int64": 2},
    ),
    "normalizer_max": ("Normalizer", NUMBERS, {"norm": "MAX"}),
    "normalizer_l1": ("Normalizer", INTEGERS[0], {"norm": "L1"}),
    "normalizer_l2": ("Normalizer", NUMBERS, {"norm": "L2"}),
    "linear_regressor": ("LinearRegressor", NUMBERS, {"coefficients": reals(8), "targets": 2}),
    "one_hot_floats": ("OneHotEncoder", NUMBERS, {"cats_int64s": [7, 0, 2, -3]}),
    "one_hot_strings": ("OneHotEncoder", STRINGS, {"cats_strings": ["é", "a", ""]}),
    "map_strings": ("CategoryMapper", STRINGS, {"cats_strings": ["b", "a"], "cats_int64s": [4, 9]}),
    "map_integers": (
        "CategoryMapper",
        INTEGERS,
        {"cats_strings": ["b", "a"], "cats_int64s": [2, 7]},
    ),
    "label_classes": ("LabelEncoder", STRINGS, {"classes_strings": ["a", "b"], "version": 1}),
    "label_numbers": ("LabelEncoder", INTEGERS, {"classes_strings": list("abc"), "version": 1}),
    "label_far_keys": (
        "LabelEncoder",
        INTEGERS,
        {
            "keys_int64s": [2**40, -(2**63), 2, 8, 2],
            "values_floats": reals(5),
            "default_float": 9.0,
        },
    ),
    "label_floats": (
        "LabelEncoder",
        NUMBERS,
        {"keys_floats": [np.nan, 0.0, 2.5, -3.0], "values_strings": list("nzpm"), "version": 4},
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_matches_onnx_runtime(compile_model, name):
    op, x, attributes = CASES[name]
    compile_model(ml_model(op, {"x": (x.dtype, ("n", *x.shape[1:]))}, **attributes)).check(x=x)


def test_feature_vectorizer_cuts_and_pads(compile_model):
    inputs = {"a": NUMBERS, "b": NUMBERS[:, :2].copy()}
    compile_model(ml_model("FeatureVectorizer", inputs, inputdimensions=[3, 5])).check(inputs)


def test_unknown_category_may_be_an_error(compile_model):
    model = compile_model(ml_model("OneHotEncoder", {"x": STRINGS}, cats_strings=["a"], zeros=0))
    with pytest.raises(InputError, match="a category that the model does not know"):
        model.run(x=STRINGS)


@pytest.mark.parametrize("form", ["DENSE", "SPARSE"])
@pytest.mark.parametrize("target", ["TO_FLOAT", "TO_INT64"])
def test_cast_map(compile_model, form, target):
    model = ml_model("CastMap", ROWS, map_form=form, cast_to=target, max_map=6)
    value = onnx.helper.make_tensor_type_proto(onnx.TensorProto.FLOAT, [])
    model.graph.input[0].type.CopyFrom(
        onnx.helper.make_map_type_proto(onnx.TensorProto.INT64, value)
    )
    compile_model(model).check(x={4: 1.5, 0: -2.5, 9: 7.0, 2: 3.0})


@pytest.mark.parametrize(
    ("mode", "shortest", "longest", "skip"),
    [("TF", 1, 3, 0), ("IDF", 2, 3, 2), ("TFIDF", 1, 2, 99)],
)
def test_tf_idf(compile_model, mode, shortest, longest, skip):
    tokens = [-5, 0, 3, 10**12]
    grams = [list(itertools.product(tokens, repeat=n))[:: 2 * n - 1] for n in (1, 2, 3)]
    count = sum(map(len, grams))
    node = onnx.helper.make_node(
        "TfIdfVectorizer",
        ["x"],
        ["y"],
        mode=mode,
        min_gram_length=shortest,
        max_gram_length=longest,
        max_skip_count=skip,
        pool_int64s=[token for level in grams for gram in level for token in gram],
        ngram_counts=[0, len(grams[0]), len(grams[0]) + 2 * len(grams[1])],
        ngram_indexes=np.random.default_rng(0).permutation(count).tolist(),
        weights=reals(count),
    )
    model = compile_model(make_model([node], {"x": (np.int64, ("n", "length"))}))
    for shape in ((1, 1), (3, 2), (5, 41), (2, 0)):
        model.check(x=np.random.default_rng(0).choice([*tokens, 1], shape))


@pytest.mark.parametrize(
    ("op", "attributes", "message"),
    [
        ("LinearRegressor", {"coefficients": reals(5)}, "numbers of features differ: 4 and 5"),
        ("LinearRegressor", {"coefficients": reals(5), "targets": 2}, "a positive multiple of 2"),
        ("Scaler", {"scale": reals(3)}, "entries in 'scale' differ: 4 and 3"),
        ("LabelEncoder", {"keys_floats": [1.0]}, "exactly one of 'values_strings'"),
        ("LabelEncoder", {"keys_strings": ["a"], "values_int64s": [1]}, "its list holds string"),
        ("SVMRegressor", {"n_supports": 3, "support_vectors": reals(4)}, "multiple of 3"),
    ],
)
def test_inconsistent_attributes_are_named(compile_error, op, attributes, message):
    assert message in compile_error(ml_model(op, ROWS, **attributes))
