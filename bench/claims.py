"""Compares the deviance on simulated insurance policies with LightGBM's.

    python bench/claims.py [ROWS]        needs percl, pandas, scikit-learn and lightgbm

Both take their defaults. LightGBM gets the exposure as an offset, and is also shown when it stops
early on a fifth of the training rows, which suits such noisy targets far better.
"""

import sys
from typing import Any

import lightgbm
import numpy as np
import pandas as pd
import percl
from sklearn.metrics import mean_tweedie_deviance

POWERS = {"poisson": 1, "tweedie": 1.5, "gamma": 2}


def policies(rows: int, seed: int) -> tuple[Any, dict[str, Any], dict[str, Any]]:
    """The columns; and for each loss its target, and that target's true mean."""
    random = np.random.default_rng(seed)
    age, power = random.integers(18, 86, rows), random.gamma(9, 10, rows).round()
    region, density = random.integers(0, 12, rows), random.lognormal(6, 1.5, rows).round()
    bonus, diesel = 50 + random.geometric(0.08, rows), random.random(rows) < 0.4
    years = np.where(random.random(rows) < 0.4, 1, random.uniform(0.02, 1, rows)).round(3)
    risk = 0.9 * np.exp((18 - age) / 8) + 0.5 * (age < 30) * (power > 110) + 0.015 * bonus
    rate = np.exp(risk + 0.1 * np.log1p(density) + 0.25 * np.sin(region) - 3.8)
    size = 1200 * np.exp(0.004 * power + 0.2 * diesel + 0.3 * (age > 70))
    claims = random.poisson(rate * years)
    cost = random.gamma(2 * claims, size / 2)
    table = {"age": age, "power": power, "density": density, "bonus": bonus, "diesel": diesel}
    x = pd.DataFrame(table | {"region": pd.Categorical([f"R{r}" for r in region]), "years": years})
    targets = {"poisson": claims, "tweedie": cost, "gamma": cost / np.maximum(claims, 1)}
    return x, targets, {"poisson": rate * years, "tweedie": rate * years * size, "gamma": size}


def trees(loss: str, x: Any, y: Any, later: Any, stops: bool) -> Any:
    years, later_years = (frame.get("years", np.ones(len(frame))) for frame in (x, later))
    x, later = (frame.drop(columns="years", errors="ignore") for frame in (x, later))
    rate = y.sum() / years.sum()
    offset = np.log(rate * np.asarray(years))
    model = lightgbm.LGBMRegressor(objective=loss, verbose=-1, n_estimators=1000 if stops else 100)
    cut = len(x) * 4 // 5 if stops else len(x)
    watch = {
        "eval_set": [(x[cut:], y[cut:])],
        "eval_init_score": [offset[cut:]],
        "callbacks": [lightgbm.early_stopping(30, verbose=False)],
    }
    model.fit(x[:cut], y[:cut], init_score=offset[:cut], **(watch if stops else {}))
    return model.predict(later) * rate * later_years


def compare(loss: str, rows: int) -> None:
    (x, targets, _), (later, truths, means) = policies(rows, 0), policies(200_000, 1)
    y, truth, mean = targets[loss], truths[loss], means[loss]
    if loss == "gamma":  # the size of a claim, where there was one
        x, y = x[y > 0].drop(columns="years"), y[y > 0]
        later, truth, mean = (
            later[truth > 0].drop(columns="years"),
            truth[truth > 0],
            mean[truth > 0],
        )
    model = percl.TabularRegressor(loss=loss, exposure="years" if "years" in x else None).fit(x, y)
    predictions = {
        "percl": model.predict(later),
        "LightGBM": trees(loss, x, y, later, False),
        "stopped early": trees(loss, x, y, later, True),
        "the true means": mean,
    }
    found = {k: mean_tweedie_deviance(truth, p, power=POWERS[loss]) for k, p in predictions.items()}
    own = found.pop("percl")
    ratios = ", ".join(f"{own / other:.4f} of {name}" for name, other in found.items())
    total = predictions["percl"].sum() / mean.sum()
    print(f"{loss}: deviance {own:.4f}, {ratios}; its predictions add up to {total:.3f} of those")


if __name__ == "__main__":
    for name in POWERS:
        compare(name, int(sys.argv[1]) if len(sys.argv) > 1 else 50_000)
