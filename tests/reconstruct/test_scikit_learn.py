import numpy as np
import pytest
from builders import toy_pairs
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from partonic import MLP, Correction, Kernel, Linear, Plugged


@pytest.mark.parametrize(
    "estimator", [Correction(), Linear(), Kernel(), MLP(layers=(8,)), Plugged(Ridge())], ids=str
)
def test_estimator_checks(estimator):
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_a_search_over_a_pipeline_with_weights_and_events():
    table = toy_pairs(600, 1)
    X = np.transpose([table["photon_eta"], table["hadron_eta"]])
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        estimator = Correction().set_fit_request(sample_weight=True, groups=True)
        pipeline = make_pipeline(scaler, estimator.set_score_request(sample_weight=True))
        search = GridSearchCV(pipeline, {"correction__max_degree": [1, 3]}, cv=GroupKFold(3))
        y = X[:, 0] * X[:, 1] ** 2
        search.fit(X, y, sample_weight=table["weight"], groups=np.arange(600) // 2)
    assert search.best_params_ == {"correction__max_degree": 3}
    assert search.best_score_ > 0.999
