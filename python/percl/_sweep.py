"""Trains a grid of networks side by side, on one copy of the data."""

from collections.abc import Callable, Iterable, Mapping
from copy import copy
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike
from sklearn.base import clone

from ._base import seed_of
from ._job import SWEPT, Job, Log, Outcome
from ._library import PARAMETERS, warn
from ._mlp import MLP, hidden_option
from ._tabular_base import EvalSet, Tabular

# The values to try, by the names of the library's options.
Axes = dict[str, list[Any]]


@dataclass(frozen=True)
class Candidate:
    """One point of a sweep."""

    params: dict[str, Any]
    estimator: Any  # fitted, or None if it diverged
    loss: float  # the objective over the training rows
    held_out_loss: float | None  # over the folds, or else over the validation rows


def _points(axes: Axes) -> dict[str, object]:
    """The same values, as the library takes them."""
    spell: dict[str, Callable[[Any], object]] = {"hidden": hidden_option, "seed": seed_of}
    return {name: list(map(spell.get(name, str), values)) for name, values in axes.items()}


def _run_mlp(base: MLP, axes: Axes, X: Any, y: Any, weights: Any, cv: int | None) -> list[Outcome]:
    if base.solver == "lbfgs" or base._has_schedule():
        raise ValueError(
            'sweep takes solver="adam", or "sgd" with learning_rate="constant"; for others, use '
            "scikit-learn's GridSearchCV"
        )
    data, rows, mean_weight = base._training_data(X, y, weights, None, True)
    alphas = {base._l2(alpha, rows, mean_weight): alpha for alpha in axes.get("l2", ())}
    points = _points((axes | {"l2": list(alphas)}) if alphas else axes)
    job = Job(data, base.device, watch=Log() if base.verbose else None)
    outcomes = job.run(base._options(rows, mean_weight) | {"folds": cv} | points)
    for outcome in outcomes:
        outcome.settings["l2"] = alphas.get(outcome.settings["l2"])
    return outcomes


def _run_tabular(base: Tabular, axes: Axes, *arguments: Any) -> list[Outcome]:
    with base._naming():
        job, options = base._prepare(*arguments)
        outcomes = base._run_job(job, options | _points(axes))
    for notice in job.notices:
        warn(notice)
    return outcomes


def _axes(base: MLP | Tabular, grid: dict[str, Any]) -> Axes:
    """Checks the lists that `sweep` was given."""
    own = base.get_params()
    options = {PARAMETERS[option]: option for option in SWEPT if PARAMETERS.get(option) in own}
    others = [option for option in SWEPT if option not in options.values() and "options" in own]
    if isinstance(grid.get("options"), Mapping):
        grid |= {f'options["{name}"]': values for name, values in grid.pop("options").items()}
    options |= {f'options["{option}"]': option for option in others}
    for name, values in grid.items():
        if name not in options:
            raise TypeError(
                f"sweep cannot vary {name} of {type(base).__name__}, only {', '.join(options)}; "
                "for others, use scikit-learn's GridSearchCV"
            )
        if isinstance(values, str) or not isinstance(values, Iterable):
            raise TypeError(f"sweep takes a list of values for {name}, such as [{values!r}]")
    return {options[name]: points for name, values in grid.items() if (points := list(values))}


def _params(base: MLP | Tabular, axes: Axes, outcome: Outcome) -> dict[str, Any]:
    """A candidate's values, as `set_params` takes them."""
    own = base.get_params()
    params: dict[str, Any] = {}
    for option in axes:
        if (name := PARAMETERS.get(option, "")) in own:
            params[name] = outcome.settings[option]
        else:
            earlier = params.get("options", own["options"]) or {}
            params["options"] = {**earlier, option: outcome.settings[option]}
    return params


def sweep(
    estimator: MLP | Tabular,
    X: Any,
    y: ArrayLike,
    *,
    cv: int | None = None,
    sample_weight: ArrayLike | None = None,
    groups: ArrayLike | str | None = None,
    eval_set: EvalSet = None,
    **grid: Iterable[Any],
) -> list[Candidate]:
    """Fits a copy of `estimator` for each combination of the values, and lists the best first.

    grid: lists of `hidden_layer_sizes`, `learning_rate_init` and `random_state`. An MLP also takes
        `alpha`. A Tabular estimator also takes `weight_decay`, `dropout`, and `options` as a dict
        of lists for "l1", "l2" and "weight-elimination".
    groups, eval_set: as for a Tabular estimator's `fit`.

    They are ranked on `cv` folds, or else on the validation rows, or else on the training rows.
    """
    if not isinstance(estimator, MLP | Tabular):
        raise TypeError("sweep takes one of percl's MLP or Tabular estimators")
    base = clone(estimator)
    axes = _axes(base, grid)
    if isinstance(base, Tabular):
        base.cv = base.cv if cv is None else cv
        outcomes = _run_tabular(base, axes, X, y, sample_weight, groups, eval_set)
    elif groups is None and eval_set is None:
        outcomes = _run_mlp(base, axes, X, y, sample_weight, cv)
    else:
        raise TypeError("sweep takes groups and eval_set only for the Tabular estimators")

    candidates = []
    for outcome in outcomes:
        params = _params(base, axes, outcome)
        fitted = copy(base).set_params(**params) if outcome.model else None
        if fitted:
            fitted._record(outcome, True)
        candidates.append(Candidate(params, fitted, outcome.loss, outcome.held_out_loss))
    return candidates
