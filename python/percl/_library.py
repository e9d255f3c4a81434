"""Calls libpercl: its declarations, and its errors and notices in Python's terms."""

import ctypes as c
import os
import sys
import warnings
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from threading import current_thread, main_thread
from typing import Any, TypeVar

from ._drivers import FOLDER, choose_driver

T = TypeVar("T")

# The parameter that stands for each of the library's options.
PARAMETERS = {
    "activation": "activation",
    "batch": "batch_size",
    "beta1": "beta_1",
    "beta2": "beta_2",
    "categorical": "categorical",
    "class-weights": "class_weight",
    "date-order": "date_order",
    "device": "device",
    "dropout": "dropout",
    "ensemble": "n_estimators",
    "epochs": "max_iter",
    "epsilon": "epsilon",
    "exposure": "exposure",
    "folds": "cv",
    "group": "groups",
    "hidden": "hidden_layer_sizes",
    "ignore": "ignore",
    "l2": "alpha",
    "layer-norm": "layer_norm",
    "linear-path": "linear_path",
    "loss": "loss",
    "lr": "learning_rate_init",
    "missing": "missing",
    "momentum": "momentum",
    "numeric": "numeric",
    "optimizer": "solver",
    "patience": "n_iter_no_change",
    "positive": "positive",
    "preset": "preset",
    "quantiles": "quantiles",
    "residual": "residual",
    "seed": "random_state",
    "test": "eval_set",
    "text": "text",
    "threshold": "threshold",
    "time-limit": "time_limit",
    "tolerance": "tol",
    "tweedie-power": "tweedie_power",
    "validation": "validation_fraction",
    "weight-decay": "weight_decay",
}
_LISTS = ("categorical", "ignore", "missing", "numeric", "text")  # parameters that take lists
# The names that messages give the options. `naming` replaces them for one estimator's call.
_names: ContextVar[Mapping[str, str]] = ContextVar("names", default=PARAMETERS)


class PerclError(RuntimeError):
    """There is no such device, or its driver failed."""


class DivergedError(ValueError):
    """The loss or a weight stopped being finite."""

    epoch = 0  # the epoch in which that happened, if it is known


class DataWarning(UserWarning):
    """percl guessed something about the data, or left a part of it out."""


def _fields(*groups: tuple[str, Any]) -> list[tuple[str, Any]]:
    """A struct of include/percl, from its size up to the last field that Python uses."""
    named = [(name, kind) for names, kind in groups for name in names.split()]
    return [("size", c.c_size_t), *named]


class Mention(c.Structure):
    _fields_ = _fields(("start end value", c.c_size_t), ("option", c.c_char * 64))


class ModelInfo(c.Structure):
    _fields_ = _fields(
        ("task", c.c_int),
        ("features classes targets layers", c.c_size_t),
        ("widths", c.POINTER(c.c_uint32)),
        ("members", c.c_size_t),
        ("activation output_activation loss", c.c_char_p),
        ("bare", c.c_int),
        ("embedding", c.c_char_p),
        ("quantiles", c.c_size_t),
        ("quantile_levels", c.POINTER(c.c_double)),
        ("threshold", c.c_double),
        ("label_type", c.c_char_p),
        ("columns positive", c.c_size_t),
        ("structure", c.c_char_p),
        ("kinds", c.c_size_t),
        ("trend", c.c_int),
        ("exposure", c.c_char_p),
        ("power", c.c_double),
    )


class DataInfo(c.Structure):
    _fields_ = _fields(("rows", c.c_size_t))


class ColumnInfo(c.Structure):
    _fields_ = _fields(("name role", c.c_char_p))


class Metrics(c.Structure):
    _fields_ = _fields(
        ("rows", c.c_size_t),
        ("loss accuracy rmse r2 log_loss auc average_precision balanced_accuracy", c.c_double),
        ("precision recall f1 mae pinball_loss coverage", c.c_double),
        ("constant_guess rmse_by_target mae_by_target r2_by_target", c.c_void_p),
        ("deviance", c.c_double),
    )


class Progress(c.Structure):
    _fields_ = _fields(
        ("epoch epochs", c.c_uint64),
        ("fraction loss validation_loss rows_per_second seconds_left", c.c_double),
    )


class Result(c.Structure):
    _fields_ = _fields(
        ("hidden_layers", c.c_size_t),
        ("hidden", c.POINTER(c.c_uint32)),
        ("lr l2 l1 weight_elimination weight_decay dropout", c.c_double),
        ("seed", c.c_uint64),
        ("engine", c.c_char_p),
        ("epochs best_epoch diverged_epoch updates", c.c_uint64),
        ("converged", c.c_int),
        ("train validation cross_validation test", c.POINTER(Metrics)),
        ("points", c.c_size_t),
        ("curve_epochs", c.POINTER(c.c_uint64)),
        ("curve_loss curve_validation_loss curve_validation_accuracy", c.POINTER(c.c_double)),
    )


class Importance(c.Structure):
    _fields_ = _fields(("column", c.c_char_p), ("mean", c.c_double))


class OptionInfo(c.Structure):
    _fields_ = _fields(("name group", c.c_char_p))


class TensorInfo(c.Structure):
    _fields_ = _fields(
        ("name", c.c_char_p),
        ("rank", c.c_size_t),
        ("shape", c.POINTER(c.c_size_t)),
        ("offset count", c.c_size_t),
    )


class SecondOrder(c.Structure):
    _fields_ = _fields(
        ("by_input_gradient by_parameter_gradient by_inputs by_output_gradient", c.c_void_p),
        ("inputs_only", c.c_int),
    )


ProgressFunction = c.CFUNCTYPE(c.c_int, c.POINTER(Progress), c.c_void_p)
TrainedFunction = c.CFUNCTYPE(None, c.c_void_p)
SolverFunction = c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(c.c_float), c.c_size_t, c.c_void_p)
CLASSIFICATION, REGRESSION, MULTILABEL = 1, 2, 3

_EXCEPTIONS = {1: ValueError, 2: MemoryError, 3: OSError, 4: ValueError, 6: DivergedError}
_POINTER, _SIZE, _TEXT = c.c_void_p, c.c_size_t, c.c_char_p
_STATUS = object()

# The result, then the arguments. Those that return a status take an error after them.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (_TEXT,),
    "free": (None, _POINTER),
    "file_check_output": (_STATUS, _TEXT, _TEXT),
    "file_write": (_STATUS, _TEXT, _TEXT, _SIZE),
    "next_mention": (c.c_int, _TEXT, _POINTER),
    "option_at": (c.POINTER(OptionInfo), _SIZE),
    "options_create": (_STATUS, _POINTER),
    "options_add": (_STATUS, _POINTER, _TEXT, _TEXT),
    "options_set": (_STATUS, _POINTER, _TEXT, _TEXT),
    "options_free": (None, _POINTER),
    "device_open": (_STATUS, _POINTER, _POINTER),
    "data_from_array": (_STATUS, _POINTER, _SIZE, _SIZE, _POINTER),
    "data_from_sparse": (_STATUS, _POINTER, _POINTER, _POINTER, _SIZE, _SIZE, _POINTER),
    "data_from_array_f64": (_STATUS, _POINTER, _SIZE, _SIZE, _POINTER, _POINTER),
    "data_from_arrow_more": (_STATUS, _POINTER, _SIZE, _POINTER, _POINTER, _POINTER),
    "data_from_arrow_like": (_STATUS, _POINTER, _SIZE, _POINTER, _POINTER, _POINTER),
    "data_from_arrow_for": (_STATUS, _POINTER, _SIZE, _POINTER, _POINTER, _POINTER),
    "data_read_for": (_STATUS, _TEXT, _POINTER, _POINTER, _POINTER),
    "data_set_labels": (_STATUS, _POINTER, _POINTER, _SIZE),
    "data_add_class": (_STATUS, _POINTER, _TEXT),
    "data_set_targets_f64": (_STATUS, _POINTER, c.c_int, _POINTER, _SIZE),
    "data_set_weights": (_STATUS, _POINTER, _POINTER),
    "data_set_groups": (_STATUS, _POINTER, _POINTER),
    "data_set_names": (_STATUS, _POINTER, _POINTER, _POINTER),
    "data_about": (c.POINTER(DataInfo), _POINTER),
    "data_column": (c.POINTER(ColumnInfo), _POINTER, _SIZE),
    "data_notice": (_TEXT, _POINTER, _SIZE),
    "data_free": (None, _POINTER),
    "model_load": (_STATUS, _TEXT, _POINTER),
    "model_save": (_STATUS, _POINTER, _TEXT),
    "model_to_bytes": (_STATUS, _POINTER, _POINTER, _POINTER),
    "model_from_bytes": (_STATUS, _POINTER, _SIZE, _POINTER),
    "model_set_layer": (_STATUS, _POINTER, _SIZE, _SIZE, _POINTER, _POINTER),
    "model_set_label_type": (_STATUS, _POINTER, _TEXT),
    "model_export": (_STATUS, _POINTER, _TEXT, _TEXT),
    "model_about": (c.POINTER(ModelInfo), _POINTER),
    "model_class": (_TEXT, _POINTER, _SIZE),
    "model_feature": (_TEXT, _POINTER, _SIZE),
    "model_column": (_TEXT, _POINTER, _SIZE),
    "model_weights": (c.POINTER(c.c_float), _POINTER, _SIZE, _SIZE),
    "model_biases": (c.POINTER(c.c_float), _POINTER, _SIZE, _SIZE),
    "model_free": (None, _POINTER),
    "predict_f64": (_STATUS, _POINTER, _POINTER, _POINTER, _POINTER, _POINTER),
    "embed": (_STATUS, _POINTER, _POINTER, _POINTER, _SIZE, _POINTER),
    "predictor_open": (_STATUS, _POINTER, _POINTER, _POINTER),
    "predictor_predict": (_STATUS, _POINTER, _POINTER, _POINTER, _SIZE, _POINTER, _POINTER),
    "predictor_count_unseen": (_SIZE, _POINTER, _POINTER, _POINTER, _SIZE, _POINTER),
    "predictor_predict_data": (_STATUS, _POINTER, _POINTER, _POINTER, _POINTER),
    "predictor_contributions": (_STATUS, _POINTER, _POINTER, _POINTER),
    "predictor_embed": (_STATUS, _POINTER, _POINTER, _SIZE, _POINTER),
    "predictor_close": (None, _POINTER),
    "job_create": (_STATUS, _POINTER, _POINTER, _POINTER, _POINTER),
    "job_set_test": (None, _POINTER, _POINTER),
    "job_set_init": (None, _POINTER, _POINTER),
    "job_set_continue": (None, _POINTER, _POINTER),
    "job_set_progress": (None, _POINTER, ProgressFunction, _POINTER),
    "job_set_trained": (None, _POINTER, TrainedFunction, _POINTER),
    "job_set_solver": (None, _POINTER, SolverFunction, _POINTER),
    "objective_at": (_STATUS, _POINTER, _POINTER, _POINTER, _POINTER),
    "job_run": (_STATUS, _POINTER),
    "job_result": (c.POINTER(Result), _POINTER, _SIZE),
    "job_notice": (_TEXT, _POINTER, _SIZE),
    "job_report": (_STATUS, _POINTER, _TEXT, _POINTER),
    "job_model": (_STATUS, _POINTER, _SIZE, _POINTER),
    "job_free": (None, _POINTER),
    "job_evaluation": (_STATUS, _POINTER, _SIZE, _TEXT, _POINTER),
    "evaluation_explain": (_STATUS, _POINTER, _TEXT, _SIZE, _SIZE),
    "evaluation_importance": (c.POINTER(Importance), _POINTER, _SIZE),
    "evaluation_free": (None, _POINTER),
    "stepper_create": (_STATUS, _POINTER, _SIZE, _SIZE, _POINTER, _POINTER),
    "stepper_open": (_STATUS, _POINTER, _POINTER, _POINTER, _POINTER),
    "stepper_tensor": (c.POINTER(TensorInfo), _POINTER, _SIZE),
    "stepper_forward": (_STATUS, _POINTER, _POINTER, _SIZE, _POINTER),
    "stepper_backward": (_STATUS, _POINTER, _POINTER, _SIZE, _POINTER, _POINTER),
    "stepper_input_gradient": (_STATUS, _POINTER, _POINTER, _SIZE, _POINTER, _POINTER),
    "stepper_second_backward": (_STATUS, _POINTER, _POINTER, _SIZE, _POINTER, _POINTER),
    "stepper_update": (_STATUS, _POINTER, c.c_double),
    "stepper_get_parameters": (_STATUS, _POINTER, _POINTER),
    "stepper_set_parameters": (_STATUS, _POINTER, _POINTER),
    "stepper_take_gradient": (_STATUS, _POINTER, _POINTER),
    "stepper_model": (_STATUS, _POINTER, _POINTER),
    "stepper_close": (None, _POINTER),
}

choose_driver()
_SUFFIX = {"win32": "dll", "darwin": "dylib"}.get(sys.platform, "so")
_library = c.CDLL(os.path.join(FOLDER, f"libpercl.{_SUFFIX}"))
_functions = {name: _library[f"percl_{name}"] for name in _SIGNATURES}
for _name, (_result, *_arguments) in _SIGNATURES.items():
    _functions[_name].restype = c.c_int if _result is _STATUS else _result
    _functions[_name].argtypes = [*_arguments, _TEXT] if _result is _STATUS else _arguments


def call(name: str, *arguments: object) -> Any:
    """Calls percl_<name>, and turns a failed status into an exception."""
    function = _functions[name]
    if _SIGNATURES[name][0] is not _STATUS:
        return function(*arguments)
    error = c.create_string_buffer(2048)
    if status := function(*arguments, error):
        raise _EXCEPTIONS.get(status, PerclError)(with_parameters(error.value))
    return None


def listed(name: str, handle: object) -> list[Any]:
    """Calls a function that takes an index, from 0 until it gives NULL."""
    items: list[Any] = []
    while item := call(name, handle, len(items)):
        items.append(item)
    return items


def create(name: str, *arguments: object) -> c.c_void_p:
    """Calls a function whose last argument receives a new handle."""
    handle = c.c_void_p()
    call(name, *arguments, c.byref(handle))
    return handle


@contextmanager
def naming(names: Mapping[str, str]) -> Iterator[None]:
    """Within this, errors and notices call the options by these names. A key may also be an option
    with its value, such as "hidden none", if Python says that in another way."""
    token = _names.set(names)
    try:
        yield
    finally:
        _names.reset(token)


def _assignment(value: str) -> str:
    """An option's value, as Python gives it to a parameter."""
    if value.isupper():  # such as COLUMN, which stands for any value
        return "=..."
    if "," in value:
        return f"=[{value.replace(',', ', ')}]"
    return f'="{value}"' if value.isidentifier() else f"={value}"


def with_parameters(message: bytes) -> str:
    """One of the library's messages, with Python's parameter in place of each option. An option
    that has no parameter is shown as an entry of the Tabular estimators' `options`."""
    names, mention, text, done = _names.get(), Mention(c.sizeof(Mention)), "", 0
    while call("next_mention", message, c.byref(mention)):
        option = mention.option.decode(errors="replace")
        value = message[mention.value : mention.end].decode()
        text += message[done : mention.start].decode(errors="replace")
        name, done = names.get(option, f'options["{option}"]'), mention.end
        if value:
            text += names.get(f"{option} {value}", name + _assignment(value))
        elif option in _LISTS and not message.startswith(b' "', done):
            text += f"{name}=[...]"
        else:
            text += name
    return text + message[done:].decode(errors="replace")


def warn(message: str, category: type[Warning] = DataWarning) -> None:
    """Issues a warning that points at the first caller outside this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)


def interruptible(work: Callable[[], T], stop: Callable[[], None] = lambda: None) -> T:
    """Keeps Ctrl-C working. Python raises KeyboardInterrupt in the main thread, and ctypes would
    swallow it inside a callback. So the main thread hands the work to another, and waits."""
    if current_thread() is not main_thread():
        return work()
    with ThreadPoolExecutor(1) as pool:
        try:
            future = pool.submit(copy_context().run, work)
            while wait([future], timeout=0.1).not_done:
                pass  # on Windows, Ctrl-C does not end a wait
            return future.result()
        finally:
            stop()
