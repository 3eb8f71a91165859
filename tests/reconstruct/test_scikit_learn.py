import numpy as np
import pytest
from builders import toy_pairs
from sklearn import config_context
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from partonic import MLP, Correction, InputError, Kernel, Linear, Plugged


@pytest.mark.parametrize(
    "estimator", [Correction(), Linear(), Kernel(), MLP(layers=(32,)), Plugged(Ridge())], ids=str
)
def test_estimator_checks(estimator, monkeypatch):
    # The checks fit many times. One needs R² > 0.5, and five rounds give the network 0.8.
    monkeypatch.setattr("partonic.reconstruct.network.MAX_ROUNDS", 5)
    results = check_estimator(estimator, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 50


def test_a_search_over_a_pipeline_with_weights_and_events():
    table = toy_pairs(600, 1)
    X = np.transpose([table["photon_eta"], table["hadron_eta"]])
    with config_context(enable_metadata_routing=True):
        scaler = StandardScaler().set_fit_request(sample_weight=False)
        estimator = Correction().set_fit_request(sample_weight=True, groups=True)
        pipeline = make_pipeline(scaler, estimator.set_score_request(sample_weight=True))
        pipeline.set_score_request(sample_weight=True)  # scikit-learn 1.7 asks the pipeline too
        search = GridSearchCV(pipeline, {"correction__max_degree": [1, 3]}, cv=GroupKFold(3))
        y = X[:, 0] * X[:, 1] ** 2
        search.fit(X, y, sample_weight=table["weight"], groups=np.arange(600) // 2)
    assert search.best_params_ == {"correction__max_degree": 3}
    assert search.best_score_ > 0.999


class Witness(StandardScaler):
    weighted = []

    def fit(self, X, y=None, sample_weight=None):
        self.weighted.append(sample_weight is not None)
        return super().fit(X, y, sample_weight)


def plugged_line(scaler, ridge, *, nested=False):
    """At each x, the targets 0 and x have the weights 1 and 3, so their mean is 0.75 x."""
    x = np.linspace(1, 2, 400).repeat(2)
    y, weight = x * np.tile([0, 1], 400), np.tile([1, 3], 400)
    pipeline = make_pipeline(scaler, make_pipeline(ridge) if nested else ridge)
    model = Plugged(pipeline).fit(x[:, np.newaxis], y, weight, np.arange(800) // 2)
    return model.predict([[1.0], [2.0]])


@pytest.mark.parametrize("nested", [False, True])
@pytest.mark.parametrize("requests", [(None, None), (False, True), (True, True)])
def test_weights_reach_a_pipeline_with_metadata_routing(requests, nested):
    Witness.weighted.clear()
    with config_context(enable_metadata_routing=True):
        steps = zip((Witness(), Ridge(1e-9)), requests, strict=True)
        steps = (step.set_fit_request(sample_weight=request) for step, request in steps)
        assert plugged_line(*steps, nested=nested) == pytest.approx([0.75, 1.5])
    assert set(Witness.weighted) == {bool(requests[0])}


@pytest.mark.parametrize("requests", [(None, True), (True, None), (True, False)])
def test_requests_that_would_lose_the_weights_are_refused(requests):
    with config_context(enable_metadata_routing=True):
        steps = zip((StandardScaler(), Ridge()), requests, strict=True)
        with pytest.raises(InputError, match="set_fit_request"):
            plugged_line(*(step.set_fit_request(sample_weight=own) for step, own in steps))
