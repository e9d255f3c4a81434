"""libpercl's declarations, as include/percl has them. Structs stop at the last field in use."""

import ctypes as c
from importlib.resources import files
from typing import Any

from ._drivers import choose_driver
from ._messages import reword


class PerclError(RuntimeError):
    """There is no such device, or its driver failed."""


class DivergedError(ValueError):
    """The loss or a weight stopped being finite."""

    epoch = 0  # by which that happened, if it is known


def _fields(*groups: tuple[str, Any]) -> list[tuple[str, Any]]:
    named = [(name, kind) for names, kind in groups for name in names.split()]
    return [("size", c.c_size_t), *named]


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
        ("columns", c.c_size_t),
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


ProgressFunction = c.CFUNCTYPE(c.c_int, c.POINTER(Progress), c.c_void_p)
TrainedFunction = c.CFUNCTYPE(None, c.c_void_p)
SolverFunction = c.CFUNCTYPE(c.c_int, c.c_void_p, c.POINTER(c.c_float), c.c_size_t, c.c_void_p)
CLASSIFICATION, REGRESSION, MULTILABEL = 1, 2, 3

_EXCEPTIONS = {1: ValueError, 2: MemoryError, 3: OSError, 4: ValueError, 6: DivergedError}
_POINTER, _SIZE, _TEXT = c.c_void_p, c.c_size_t, c.c_char_p
_STATUS = c.c_int

# The result, then the arguments. Those that return a status take an error after them.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "version": (_TEXT,),
    "file_check_output": (_STATUS, _TEXT, _TEXT),
    "file_write": (_STATUS, _TEXT, _TEXT, _SIZE),
    "options_create": (_STATUS, _POINTER),
    "options_add": (_STATUS, _POINTER, _TEXT, _TEXT),
    "options_set": (_STATUS, _POINTER, _TEXT, _TEXT),
    "options_free": (None, _POINTER),
    "device_open": (_STATUS, _POINTER, _POINTER),
    "data_from_array": (_STATUS, _POINTER, _SIZE, _SIZE, _POINTER),
    "data_from_sparse": (_STATUS, _POINTER, _POINTER, _POINTER, _SIZE, _SIZE, _POINTER),
    "data_from_array_f64": (_STATUS, _POINTER, _SIZE, _SIZE, _POINTER, _POINTER),
    "data_from_arrow": (_STATUS, _POINTER, _SIZE, _POINTER, _POINTER),
    "data_from_arrow_like": (_STATUS, _POINTER, _SIZE, _POINTER, _POINTER, _POINTER),
    "data_from_arrow_for": (_STATUS, _POINTER, _SIZE, _POINTER, _POINTER, _POINTER),
    "data_read_for": (_STATUS, _TEXT, _POINTER, _POINTER, _POINTER),
    "data_set_labels": (_STATUS, _POINTER, _POINTER, _SIZE),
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
    "predictor_open": (_STATUS, _POINTER, _POINTER, _POINTER),
    "predictor_predict": (_STATUS, _POINTER, _POINTER, _POINTER, _SIZE, _POINTER, _POINTER),
    "predictor_count_unseen": (_SIZE, _POINTER, _POINTER, _POINTER, _SIZE, _POINTER),
    "predictor_predict_data": (_STATUS, _POINTER, _POINTER, _POINTER, _POINTER),
    "predictor_close": (None, _POINTER),
    "job_create": (_STATUS, _POINTER, _POINTER, _POINTER, _POINTER),
    "job_set_test": (None, _POINTER, _POINTER),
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
}

choose_driver()
_library = c.CDLL(str(files("percl") / "libpercl.so"))
_functions = {name: _library[f"percl_{name}"] for name in _SIGNATURES}
for _name, (_result, *_arguments) in _SIGNATURES.items():
    _functions[_name].restype = _result
    _functions[_name].argtypes = [*_arguments, _TEXT] if _result is _STATUS else _arguments

free = c.CDLL(None).free
free.argtypes, free.restype = [_POINTER], None


def call(name: str, *arguments: object) -> Any:
    """Calls percl_<name>, and turns a failed status into an exception."""
    function = _functions[name]
    if function.restype is not _STATUS:
        return function(*arguments)
    error = c.create_string_buffer(2048)
    if status := function(*arguments, error):
        raise _EXCEPTIONS.get(status, PerclError)(reword(error.value.decode(errors="replace")))
    return None


def create(name: str, *arguments: object) -> c.c_void_p:
    """Calls a function whose last argument receives a new handle."""
    handle = c.c_void_p()
    call(name, *arguments, c.byref(handle))
    return handle


def version() -> str:
    return str(call("version").decode())
