"""Fitted pipelines, as skl2onnx and onnxmltools export them by default.

Each is compared with ONNX Runtime and with the library that trained it.
"""

import lightgbm
import numpy as np
import onnx
import onnxmltools
import pandas as pd
import pytest
import skl2onnx
import xgboost
from onnxmltools.convert.common import data_types as booster_types
from skl2onnx.common import data_types
from sklearn import (
    cluster,
    compose,
    decomposition,
    ensemble,
    feature_extraction,
    feature_selection,
    impute,
    linear_model,
    naive_bayes,
    neighbors,
    neural_network,
    preprocessing,
    svm,
    tree,
)
from sklearn.base import is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.feature_extraction import text
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from support import reference_session

pytestmark = pytest.mark.filterwarnings("ignore")

TRAINING = 300
ROWS = TRAINING + 301
generator = np.random.default_rng(0)
X = (generator.standard_normal((ROWS, 6)) * [1, 1, 2, 1, 5, 1] + [0, 0, 0, 3, 0, 0]).astype("f")
SIGNAL = X[:, 0] * X[:, 1] + np.sin(X[:, 2]) + X[:, 5] + 0.3 * generator.standard_normal(ROWS)
TWO = (SIGNAL > 0).astype(np.int64)
FOUR = np.digitize(SIGNAL, [-1, 0, 1]) * 10 - 5
NAMES = np.array(["low", "médium", "high"])[np.digitize(SIGNAL, [-0.5, 0.5])]
HOLES = np.where(generator.random(X.shape) < 0.15, np.float32("nan"), X)
CODES = np.column_stack([generator.integers(0, 40, ROWS), generator.integers(0, 5, ROWS), HOLES])
CODES = CODES.astype("f")
BY_CODE = SIGNAL + 3 * np.sin(CODES[:, 0] * 7) + CODES[:, 1] % 2
TABLE = pd.DataFrame(
    {
        "age": HOLES[:, 0],
        "income": X[:, 5],
        "children": generator.integers(0, 4, ROWS),
        "city": generator.choice(["Köln", "Oslo", "São Paulo", "New York, NY"], ROWS),
        "plan": generator.choice(["free", "pro"], ROWS),
    }
).astype({"city": object, "plan": object})
TABLE.loc[TRAINING + 3, "city"] = "Atlantis"
WORDS = ["cheap", "pills", "meeting", "at", "noon", "Free", "offer", "agenda", "the", "x2", "now!"]
TEXTS = np.array([" ".join(generator.choice(WORDS, generator.integers(1, 9))) for _ in X], object)
SPAM = np.array(["spam" if "cheap" in line or "Free offer" in line else "ham" for line in TEXTS])
RECORDS = [{f"k{j}": float(v) for j, v in enumerate(row) if not np.isnan(v)} for row in HOLES]


def mix_columns():
    numbers = make_pipeline(impute.SimpleImputer(), preprocessing.StandardScaler())
    categories = preprocessing.OneHotEncoder(handle_unknown="ignore")
    return compose.make_column_transformer(
        (numbers, ["age", "income"]),
        (categories, ["city"]),
        (preprocessing.OrdinalEncoder(), ["plan"]),
        (preprocessing.OneHotEncoder(), ["children"]),
    )


def scaled(estimator):
    return make_pipeline(preprocessing.StandardScaler(), estimator)


def light(kind, **options):
    return kind(n_estimators=20, min_child_samples=5, verbose=-1, n_jobs=1, **options)


PIPELINES = {
    "decision_tree": (tree.DecisionTreeClassifier(), X, NAMES),
    "random_forest": (ensemble.RandomForestClassifier(21), X, TWO),
    "random_forest_names": (ensemble.RandomForestClassifier(21), X, NAMES),
    "random_forest_regressor": (ensemble.RandomForestRegressor(10), X, SIGNAL),
    "random_forest_two_targets": (ensemble.RandomForestRegressor(10), X, np.c_[SIGNAL, TWO]),
    "extra_trees": (ensemble.ExtraTreesClassifier(15, min_samples_leaf=3), X, FOUR),
    "gradient_boosting": (ensemble.GradientBoostingClassifier(n_estimators=30), X, TWO),
    "gradient_boosting_classes": (ensemble.GradientBoostingClassifier(n_estimators=9), X, NAMES),
    "gradient_boosting_regressor": (ensemble.GradientBoostingRegressor(), X, SIGNAL),
    "histogram_boosting": (ensemble.HistGradientBoostingClassifier(max_iter=20), HOLES, TWO),
    "histogram_regressor": (ensemble.HistGradientBoostingRegressor(max_iter=20), HOLES, SIGNAL),
    "ada_boost": (ensemble.AdaBoostClassifier(n_estimators=5), X, FOUR),
    "isolation_forest": (ensemble.IsolationForest(n_estimators=8), X, None),
    "lightgbm": (light(lightgbm.LGBMClassifier), HOLES, TWO),
    "lightgbm_classes": (light(lightgbm.LGBMClassifier), X, NAMES),
    "lightgbm_categories": (light(lightgbm.LGBMRegressor, min_data_per_group=3), CODES, BY_CODE),
    "lightgbm_poisson": (light(lightgbm.LGBMRegressor, objective="poisson"), X, abs(SIGNAL)),
    "xgboost_missing": (xgboost.XGBClassifier(n_estimators=20, n_jobs=1), HOLES, TWO),
    "xgboost_classes": (xgboost.XGBClassifier(n_estimators=9, n_jobs=1), X, (FOUR + 5) // 10),
    "xgboost_regressor": (xgboost.XGBRegressor(n_estimators=20, n_jobs=1), HOLES, SIGNAL),
    "logistic": (scaled(linear_model.LogisticRegression()), X, TWO),
    "logistic_names": (scaled(linear_model.LogisticRegression()), X, NAMES),
    "ridge_f64": (scaled(linear_model.Ridge()), X.astype("d"), SIGNAL),
    "ridge": (make_pipeline(decomposition.PCA(4), linear_model.Ridge()), X, SIGNAL),
    "linear_svc": (svm.LinearSVC(), X, FOUR),
    "normalized": (make_pipeline(preprocessing.Normalizer(), linear_model.Lasso(0.01)), X, SIGNAL),
    "svc": (svm.SVC(), X, TWO),
    "svc_classes": (svm.SVC(kernel="poly"), X, FOUR),
    "svc_probabilities": (svm.SVC(probability=True), X, TWO),
    "svc_class_probabilities": (scaled(svm.SVC(probability=True)), X, NAMES),
    "svr": (scaled(svm.SVR(kernel="sigmoid", gamma=0.02)), X, SIGNAL),
    "one_class_svm": (svm.OneClassSVM(), X, None),
    "neighbors": (neighbors.KNeighborsClassifier(), X, TWO),
    "neighbors_regressor": (neighbors.KNeighborsRegressor(), X, SIGNAL),
    "mlp": (scaled(neural_network.MLPClassifier((16,), max_iter=30)), X, NAMES),
    "naive_bayes": (naive_bayes.GaussianNB(), X, FOUR),
    "k_means": (make_pipeline(preprocessing.MinMaxScaler(), cluster.KMeans(3)), X, None),
    "calibrated": (CalibratedClassifierCV(svm.LinearSVC(), cv=2), X, TWO),
    "one_vs_rest": (OneVsRestClassifier(linear_model.LogisticRegression()), X, FOUR),
    "selected_and_binarized": (
        make_pipeline(
            feature_selection.SelectKBest(k=3),
            preprocessing.Binarizer(threshold=0.25),
            naive_bayes.BernoulliNB(),
        ),
        X,
        TWO,
    ),
    "columns_forest": (
        make_pipeline(mix_columns(), ensemble.RandomForestClassifier(11)),
        TABLE,
        NAMES,
    ),
    "columns_logistic": (
        make_pipeline(mix_columns(), linear_model.LogisticRegression()),
        TABLE,
        TWO,
    ),
    "tf_idf": (
        make_pipeline(text.TfidfVectorizer(ngram_range=(1, 2)), linear_model.LogisticRegression()),
        TEXTS,
        SPAM,
    ),
    "word_counts": (
        make_pipeline(text.CountVectorizer(), naive_bayes.MultinomialNB()),
        TEXTS,
        SPAM,
    ),
}


def export(estimator, x):
    if isinstance(estimator, lightgbm.LGBMModel | xgboost.XGBModel):
        is_light = isinstance(estimator, lightgbm.LGBMModel)
        convert = onnxmltools.convert_lightgbm if is_light else onnxmltools.convert_xgboost
        inputs = [("X", booster_types.FloatTensorType([None, x.shape[1]]))]
        return convert(estimator, initial_types=inputs)
    if x is TEXTS:
        return skl2onnx.to_onnx(
            estimator, initial_types=[("X", data_types.StringTensorType([None]))]
        )
    # The isolation forest's converter asks for a version of the domain.
    is_isolating = isinstance(estimator, ensemble.IsolationForest)
    opsets = {"": 21, "ai.onnx.ml": 3} if is_isolating else None
    return skl2onnx.to_onnx(estimator, x[:1], target_opset=opsets)


def fit(estimator, x, y):
    seeds = [name for name in estimator.get_params() if name.endswith("random_state")]
    estimator.set_params(**dict.fromkeys(seeds, 0))
    options = {"categorical_feature": [0, 1]} if x is CODES else {}
    return estimator.fit(x[:TRAINING], None if y is None else y[:TRAINING], **options)


def to_feeds(x):
    if isinstance(x, pd.DataFrame):
        return {name: x[[name]].to_numpy() for name in x}
    return {"X": x}


def to_array(output):
    """A list of maps from labels to scores becomes a matrix."""
    is_maps = isinstance(output, list)
    return np.array([[row[key] for key in sorted(row)] for row in output]) if is_maps else output


def assert_agree(actual, expected, tolerance):
    actual, expected = to_array(actual), to_array(expected)
    if expected.dtype.kind == "f":
        np.testing.assert_allclose(actual.reshape(expected.shape), expected, tolerance, tolerance)
    else:
        assert actual.ravel().tolist() == expected.tolist() or actual.tolist() == expected.tolist()


@pytest.mark.parametrize("name", PIPELINES)
def test_pipeline(compile_model, name):
    estimator, x, y = PIPELINES[name]
    exported = export(fit(estimator, x, y), x)
    model = compile_model(exported)
    # ONNX Runtime's default is a locale that few machines have.
    for node in exported.graph.node:
        if node.op_type == "StringNormalizer":
            node.attribute.append(onnx.helper.make_attribute("locale", "C"))
    reference = reference_session(exported.SerializeToString())
    for rows in (x[-1:], x[-17:], x[TRAINING:]):
        outputs = model.run(to_feeds(rows))
        for actual, expected in zip(outputs, reference.run(None, to_feeds(rows)), strict=True):
            assert type(actual) is type(expected)
            if isinstance(expected, list):
                assert [set(row) for row in actual] == [set(row) for row in expected]
            else:
                assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
            assert_agree(actual, expected, 3e-5)

    assert_agree(outputs[0], estimator.predict(rows), 1e-4)
    if is_classifier(estimator) and hasattr(estimator, "predict_proba"):
        assert_agree(outputs[1], estimator.predict_proba(rows), 1e-4)


def test_softmax_over_two_classes_follows_the_library(compile_model):
    """ONNX Runtime swaps the two."""
    options = {"objective": "multi:softprob", "num_class": 2, "n_estimators": 5, "n_jobs": 1}
    estimator = fit(xgboost.XGBClassifier(**options), X, TWO)
    shares = estimator.predict_proba(X)
    compile_model(export(estimator, X)).check(X=X, expected=[shares.argmax(1), shares])


def test_pipeline_that_takes_a_dictionary(compile_model):
    estimator = make_pipeline(feature_extraction.DictVectorizer(), linear_model.Ridge())
    kind = data_types.DictionaryType(
        data_types.StringTensorType([1]), data_types.FloatTensorType([1])
    )
    model = compile_model(
        skl2onnx.to_onnx(fit(estimator, RECORDS, SIGNAL), initial_types=[("X", kind)])
    )
    for record in (*RECORDS[-3:], {"k1": 2.0, "unknown": 7.0}):
        assert_agree(model.check(X=record)[0], estimator.predict([record]), 1e-4)
