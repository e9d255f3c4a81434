"""Counts and costs: their losses, their deviance, and exposure."""

import io
import json

import numpy as np
import pandas as pd
import percl
import pytest
from sklearn.linear_model import TweedieRegressor
from sklearn.metrics import mean_tweedie_deviance

pytestmark = pytest.mark.filterwarnings("ignore::percl.DataWarning")
QUICK = {"max_iter": 2, "hidden_layer_sizes": 4, "device": "reference"}
LOSSES = [("poisson", 1), ("tweedie", 1.5), ("tweedie", 1.2), ("gamma", 2)]


def policies(loss, rows=400):
    r = np.random.default_rng(0)
    X = pd.DataFrame({"risk": r.normal(size=rows), "years": r.uniform(0.05, 2, rows).round(2)})
    claims = r.poisson(X["years"] * np.exp(0.5 * X["risk"] - 0.5))
    costs = {"poisson": claims, "tweedie": r.gamma(claims, 1.5), "gamma": r.gamma(claims + 1, 1.5)}
    return X, pd.Series(costs[loss], name="y")


def regressor(loss, power, **parameters):
    own = power if loss == "tweedie" and power != 1.5 else None
    return percl.TabularRegressor(loss=loss, tweedie_power=own, **parameters)


@pytest.mark.parametrize(("loss", "power"), LOSSES)
def test_a_linear_model_is_the_glm_with_an_offset(loss, power):
    X, y = policies(loss)
    plain = {"preset": "plain", "hidden_layer_sizes": (), "device": "reference", "max_iter": 300}
    model = regressor(
        loss, power, exposure="years", learning_rate_init=0.3, batch_size=400, **plain
    )
    glm = TweedieRegressor(power=power, alpha=0, link="log", tol=1e-10)
    glm.fit(X[["risk"]], y / X["years"], sample_weight=X["years"] ** (2 - power))
    expected = glm.predict(X[["risk"]]) * X["years"]
    np.testing.assert_allclose(model.fit(X, y).predict(X), expected, rtol=1e-3)


@pytest.mark.parametrize("exposure", [None, "years"])
@pytest.mark.parametrize(("loss", "power"), LOSSES)
def test_the_deviance_is_scikit_learns(loss, power, exposure, command, tmp_path):
    X, y = policies(loss)
    model = regressor(loss, power, exposure=exposure, **QUICK).fit(X, 1000 * y, eval_set=(X, y))
    predicted = model.predict(X)
    expected = mean_tweedie_deviance(y, predicted, power=power)
    assert model.eval_scores_["deviance"] == pytest.approx(expected, 1e-5)

    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    model.save(tmp_path / "model")
    loaded = percl.load(tmp_path / "model")
    assert (loaded.loss, loaded.exposure) == (loss, exposure)
    measures = json.loads(command("eval", tmp_path / "model", tmp_path / "rows.csv", "--json"))
    assert measures["deviance"] == pytest.approx(expected, 1e-5)
    years = X["years"] if exposure else np.ones(len(X))
    rate = np.average(y / years, weights=years ** (2 - power))
    guess = mean_tweedie_deviance(y, rate * years, power=power)
    assert measures["constant_guess"]["deviance"] == pytest.approx(guess, 1e-5)


def test_predictions_grow_with_the_exposure(tmp_path):
    X, y = policies("poisson")
    model = percl.TabularRegressor(exposure="years", **QUICK).fit(X, y, report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text()
    assert page.index("<div>deviance") < page.index("Lift: y") < page.index("Importance")
    assert "R²" not in page
    model.set_params(device=None).save(tmp_path / "model")
    with pytest.warns(percl.DataWarning, match="taken as 1"):
        rates = model.predict(X[["risk"]])
    predictor = percl.Predictor(tmp_path / "model")
    for found in model.predict(X), predictor.predict(X.values), model.contributions(X).sum(1):
        np.testing.assert_allclose(found, rates * X["years"], rtol=1e-6)
    assert list(predictor.predict([[X["risk"][0], 0], [X["risk"][0], None]])) == [0, rates[0]]
    assert model.partial_fit(X, y).column_roles_["years"] == "exposure"
    with pytest.raises(ValueError, match='"years": the exposure is negative'):
        predictor.predict([1, -1])


@pytest.mark.parametrize(
    ("parameters", "years", "message"),
    [
        ({"exposure": "years"}, 0, 'row 4: column "years": the exposure is 0'),
        ({"exposure": "years"}, np.nan, "the exposure is missing"),
        ({"exposure": "years", "loss": "squared"}, 1, "exposure needs the poisson"),
        ({"exposure": [1.0] * 400}, 1, "the name of a column"),
        ({"loss": "gamma"}, 1, "above 0, but one is 0"),
        ({"loss": "gamma", "tweedie_power": 1.2}, 1, "tweedie_power does not apply"),
        ({"loss": "tweedie", "tweedie_power": 2}, 1, "tweedie_power"),
    ],
)
def test_what_cannot_be_learned_is_refused(parameters, years, message):
    X, y = policies("poisson")
    X.loc[3, "years"] = years
    with pytest.raises(ValueError, match=message):
        percl.TabularRegressor(**parameters, **QUICK).fit(X, y)


@pytest.mark.parametrize(
    ("name", "rows", "flags", "counts"),
    [
        ("claims", [360, 36, 4], [], True),
        ("visits", [280, 20, 30, 28, 20, 12, 6, 3, 1], [], True),
        ("y", [280, 60, 60], [], False),
        ("y", [140, 130, 100, 20], [], False),
        ("y", [300, 10, 30, 5, 55], [], False),
        ("label", [360, 36, 4], [], False),
        ("claims", [360, 36, 4], ["--class-weights=balanced"], False),
    ],
)
def test_a_count_that_is_mostly_0_is_no_class(name, rows, flags, counts, command, tmp_path):
    y = np.repeat(range(len(rows)), rows)
    pd.DataFrame({"x": np.arange(len(y)) % 7, name: y}).to_csv(tmp_path / "rows.csv", index=False)
    flags = [*flags, "--epochs=1", "--hidden=4", "--device=reference", "-o", tmp_path / "model"]
    result = json.loads(command("train", tmp_path / "rows.csv", *flags, "--json"))
    assert ("deviance" in result) == counts == (result["task"] == "regression")
    if counts:
        printed = command("predict", tmp_path / "model", tmp_path / "rows.csv")
        assert (pd.read_csv(io.StringIO(printed))["prediction"] > 0).all()
