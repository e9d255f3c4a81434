"""A value keeps its meaning in any container, and one that could mean two things is refused."""

import enum
import threading
from decimal import Decimal

import numpy as np
import pandas as pd
import percl
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

pytestmark = pytest.mark.filterwarnings("ignore::percl.DataWarning")
ROWS = 120
KIND = np.arange(ROWS) % 4
Y = 10.0 * KIND
NOISE = np.random.default_rng(0).normal(size=(ROWS, 3))
QUICK = {"hidden_layer_sizes": 8, "max_iter": 40, "device": "reference"}


def fit(X, y=Y, **parameters):
    return percl.TabularRegressor(**QUICK, **parameters).fit(X, y)


@pytest.fixture
def serve(tmp_path):
    def serve(estimator):
        estimator.save(tmp_path / "model")
        return percl.Predictor(tmp_path / "model")

    return serve


def assert_right(model, X):
    np.testing.assert_allclose(model.predict(X), Y, atol=1)


CODES = [-(2**59) - int(kind) for kind in KIND]


@pytest.mark.parametrize(
    "X",
    [
        pd.DataFrame({"shop": CODES}),
        pd.DataFrame({"shop": CODES}, dtype=object),
        pd.DataFrame({"shop": map(Decimal, CODES)}),
        pd.DataFrame({"shop": map(str, CODES)}),
        pa.table({"shop": pa.array(CODES, pa.decimal128(38, 9))}),
        pa.table({"shop": pa.array(CODES, pa.decimal256(50, 0))}),
        pl.DataFrame({"shop": CODES}),
    ],
)
def test_long_codes_stay_apart(X, serve):
    model = fit(X)
    assert model.column_roles_ == {"shop": "category"}
    for rows in (X, np.array(CODES)[:, None], [[code] for code in CODES]):
        assert_right(serve(model), rows)
    with pytest.raises(ValueError, match="loses its last digits"):
        serve(model).predict(np.array(CODES, float)[:, None])


def test_long_numbers_that_do_not_recur_are_quantities():
    X = pd.DataFrame({"nanoseconds": 1_700_000_000 * 10**9 + np.arange(ROWS) * 10**15})
    assert fit(X).column_roles_ == {"nanoseconds": "number"}


def test_time_spans_are_seconds(serve):
    spans = pd.to_timedelta(KIND * 30, unit="h")
    model = fit(pd.DataFrame({"wait": spans}))
    forms = [spans.astype(object), spans.as_unit("s"), spans.total_seconds(), spans.astype(str)]
    for form in [*forms, list(map(str, spans.to_pytimedelta()))]:
        assert_right(model, pd.DataFrame({"wait": form}))
        assert_right(serve(model), [{"wait": cell} for cell in form])
    intervals = [pa.MonthDayNano([0, span.days, span.seconds * 10**9]) for span in spans]
    assert_right(model, pa.table({"wait": intervals}))
    for unit in ("s", "ns"):
        target = pd.Series(pd.to_timedelta(Y, unit="s").as_unit(unit))
        assert_right(fit(pd.DataFrame({"kind": KIND}), target), pd.DataFrame({"kind": KIND}))


@pytest.mark.parametrize("declare", [pd.DataFrame, pa.Table.from_pandas, pl.from_pandas])
def test_a_declared_category_may_be_named_like_a_missing_value(declare, serve):
    names = np.array(["NA", "null", "EU", None])[KIND]
    X = declare(pd.DataFrame({"region": pd.Categorical(names)}))
    for model in (fit(X), serve(fit(X))):
        assert_right(model, X)
        assert_right(model, pd.DataFrame({"region": names}))
    assert_right(serve(fit(X)), [[name] for name in names])


def test_dates_as_categories_match_their_texts(serve):
    days = pd.Timestamp("2024-02-27") + pd.to_timedelta(KIND, unit="D")
    forms = [days, days.date, days.strftime("%Y-%m-%d"), days.strftime("%d %b %Y")]
    for trained in forms:
        model = fit(pd.DataFrame({"day": trained}), categorical="day")
        for later in forms:
            assert_right(serve(model), pd.DataFrame({"day": later}))


def test_chunks_carry_no_meaning():
    for cells, role in [(["02134", "10001"] * 50, "category"), (["1"] * 99 + ["1.5"], "number")]:
        cells = [None] * 20 + cells
        for cut in (0, 20, 100):
            X = pa.table({"x": pa.chunked_array([cells[:cut], cells[cut:]], "string")})
            assert fit(X).column_roles_ == {"x": role}


def test_times_with_and_without_a_zone_are_not_mixed(serve):
    zoned = pd.date_range("2024-01-01", periods=ROWS, freq="5h", tz="Etc/GMT+8")
    forms = {"has no zone": zoned.tz_localize(None), "has a zone": zoned}
    for (cause, later), trained in zip(forms.items(), reversed(forms.values()), strict=True):
        model = fit(pd.DataFrame({"when": trained}))
        for rows in (pd.DataFrame({"when": later}), pd.DataFrame({"when": later.astype(str)})):
            with pytest.raises(ValueError, match=cause):
                model.predict(rows)
        with pytest.raises(ValueError, match=cause):
            serve(model).predict([later[0]])
    with pytest.raises(ValueError, match="has no zone"):
        fit(pd.DataFrame({"when": zoned})).predict(pd.DataFrame({"when": zoned.date}))
    with pytest.raises(ValueError, match="a zone or none"):
        fit(pd.DataFrame({"when": [*zoned[1:], zoned[0].tz_localize(None)]}))


def test_rows_whose_index_is_in_another_order_are_refused():
    X, y = pd.DataFrame({"kind": KIND}), pd.Series(Y)
    model, moved = fit(X, y), y[::-1]
    for wrong in (
        lambda: fit(X, moved),
        lambda: model.fit(X, y, sample_weight=moved),
        lambda: model.fit(X, y, groups=moved),
        lambda: model.fit(X, y, eval_set=(X, moved)),
        lambda: model.score(X, moved),
        lambda: percl.TabularClassifier(**QUICK).fit(X, moved.astype(str)),
    ):
        with pytest.raises(ValueError, match="index of X in another order"):
            wrong()
    assert model.score(X[::-1], moved) > 0.99
    assert model.score(X, y.set_axis(y.index + ROWS)) > 0.99


def test_numbered_columns_are_not_confused(serve):
    X = pd.DataFrame(NOISE)
    y = NOISE @ [3, 1, 0]
    for model in (fit(X, y), serve(fit(X, y))):
        for moved in (X[[2, 0, 1]], pa.Table.from_pandas(X[[2, 0, 1]])):
            with pytest.raises(ValueError, match="another order"):
                model.predict(moved)
    model = fit(X[[2, 0, 1]], y)
    np.testing.assert_array_equal(model.predict(X), model.predict(X[[2, 0, 1]]))


@pytest.mark.parametrize("name", [None, "patient"])
def test_a_saved_index_is_no_feature(name):
    frame = pd.DataFrame({"a": NOISE[:, 0]}).rename_axis(name).sample(frac=1, random_state=0)
    roles = fit(pa.Table.from_pandas(frame)).column_roles_
    assert roles == {"a": "number", name or "__index_level_0__": "ignored"}


Size = enum.Enum("Size", "SMALL MEDIUM LARGE HUGE")


@pytest.mark.parametrize(
    "y", [pd.cut(pd.Series(KIND), [-1, 0, 1, 2, 3]), np.array(list(Size))[KIND]]
)
def test_labels_come_back_as_the_objects_that_they_were(y):
    X = pd.DataFrame({"kind": KIND})
    model = percl.TabularClassifier(**QUICK).fit(X, y)
    assert list(model.predict(X)) == list(y) and model.score(X, y) == 1


def test_a_stream_is_read_on_the_callers_thread_and_then_released():
    table, threads, closed = pa.table({"kind": KIND}), set(), []

    def stream(name):
        def batches():
            try:
                for batch in table.rename_columns([name]).to_batches(50):
                    threads.add(threading.current_thread())
                    yield batch
            finally:
                closed.append(name)

        return pa.RecordBatchReader.from_batches(pa.schema({name: "int64"}), batches())

    model = fit(stream("kind"))
    with pytest.raises(ValueError, match="needs column"):
        model.predict(stream("other"))
    assert threads == {threading.current_thread()} and closed == ["kind", "other"]


def test_the_predictor_takes_every_table_that_fit_takes(serve):
    with_id = np.column_stack([[f"row {i}" for i in range(ROWS)], KIND]).astype(object)
    for X in (with_id, with_id.tolist(), sparse.csr_array(NOISE), NOISE > 0, pl.DataFrame(NOISE)):
        model = fit(X)
        np.testing.assert_allclose(serve(model).predict(X), model.predict(X), atol=1e-4)


def test_the_predictor_reads_no_target_and_takes_no_rows(serve):
    X = pd.DataFrame({"kind": KIND})
    predictor = serve(fit(X, pd.Series(Y, name="price")))
    assert_right(predictor, pl.DataFrame({"kind": KIND, "price": ["to come"] * ROWS}))
    assert_right(predictor, X.to_dict())
    for none in (X[:0], pa.Table.from_pandas(X[:0]), [], {"kind": []}, np.zeros((0, 1))):
        assert predictor.predict(none).shape == (0,)


@pytest.mark.parametrize("rows", [["pink"], [{"colour": "pink"}], {"colour": ["pink"]}])
def test_the_predictor_tells_of_an_unseen_category(rows, serve):
    predictor = serve(fit(pd.DataFrame({"colour": np.array(["red", "blue"])[KIND % 2]})))
    with pytest.warns(percl.DataWarning, match='"colour" has .* absent in training') as caught:
        predictor.predict(rows)
    assert caught[0].filename == __file__


def test_a_number_that_could_be_two_is_read_as_training_wrote_it(serve):
    X = pd.DataFrame({"x": ["0,5", "1,234", "2,5", "3,5"] * 30})
    predictor = serve(fit(X))
    assert predictor.predict(["1,234"]) == predictor.predict([1.234])
    assert predictor.predict(["1.234"]) == predictor.predict([1234])
    mixed = pd.DataFrame({"x": [1.234, "NA"]})
    assert predictor.predict(mixed)[0] == predictor.predict([1.234])
    with pytest.raises(ValueError, match=r"could be 1234 or 1\.234"):
        serve(fit(pd.DataFrame({"x": KIND}))).predict(["1,234"])


def test_a_masked_value_is_missing(serve):
    X = np.ma.masked_array(KIND[:, None] % 3, KIND[:, None] == 3)
    for model in (fit(X), serve(fit(X))):
        assert_right(model, X)
        assert_right(model, X.astype(float).filled(np.nan))


def test_rows_with_named_fields_go_by_name(serve):
    X = pd.DataFrame({"kind": KIND, "zero": 0})
    predictor, moved = serve(fit(X)), X[["zero", "kind"]]
    assert_right(predictor, moved.to_records(index=False))
    assert_right(predictor, list(moved.itertuples()))
