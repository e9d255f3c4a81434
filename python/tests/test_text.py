"""Columns of text: what is learned from them, what is stored, and what stays out."""

import io
import pickle

import numpy as np
import pandas as pd
import percl
import polars as pl
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline

pytestmark = pytest.mark.filterwarnings("ignore::percl.DataWarning")
QUICK = {"max_iter": 1, "hidden_layer_sizes": 4, "n_estimators": 1, "device": "reference"}
WORDS = [
    a + b + c for a in "bdfgklmnpr" for b in "aeiou" for c in ("b", "ck", "d", "sh", "ve", "x")
]


def reviews(rows, seed):
    """The words are as unevenly common as in real text, and each leans one way or the other."""
    leanings, r = np.random.default_rng(0).normal(size=len(WORDS)), np.random.default_rng(seed)
    shares = 1 / np.arange(5, len(WORDS) + 5)
    picks = r.choice(len(WORDS), (rows, 15), p=shares / shares.sum())
    texts = [" ".join(WORDS[i] for i in row).capitalize() + "." for row in picks]
    leaning = leanings[picks].sum(1)
    return pd.DataFrame({"review": texts}), leaning - leaning.mean() + 2 * r.normal(size=rows) > 0


def test_words_are_learned_as_well_as_by_tf_idf():
    (X, y), (later, truth) = reviews(2000, 1), reviews(2000, 2)
    model = percl.TabularClassifier().fit(X, y)
    peer = make_pipeline(TfidfVectorizer(), LogisticRegression()).fit(X["review"], y)
    auc = roc_auc_score(truth, model.predict_proba(later)[:, 1])
    assert auc > roc_auc_score(truth, peer.predict_proba(later["review"])[:, 1]) - 0.01


@pytest.mark.parametrize("parameters", [{"preset": "fast"}, {"preset": "fast", "cv": 2}])
def test_held_out_rows_do_not_help_their_own_words(parameters):
    X, _ = reviews(1200, 3)
    noise = np.random.default_rng(4).random(len(X)) < 0.5
    assert percl.TabularClassifier(**parameters).fit(X, noise).held_out_scores_["auc"] < 0.6


def test_every_route_gives_one_answer(command, tmp_path):
    X, y = reviews(300, 5)
    X["size"] = np.arange(300) % 7
    X.loc[::9, "review"] = None
    X.loc[1:4, "review"] = ["N/A", 'Two\nlines, "quoted" ' + "bab " * 900, "1,234", "  BAB  "]
    X.assign(y=y).to_csv(tmp_path / "rows.csv", index=False)
    model = percl.TabularClassifier(**QUICK).fit(X, y).set_params(device=None)
    flags = "--epochs=1", "--hidden=4", "--ensemble=1", "--device=reference"
    command("train", tmp_path / "rows.csv", *flags, "-o", tmp_path / "model")
    printed = command("predict", tmp_path / "model", tmp_path / "rows.csv", "--proba")
    expected = pd.read_csv(io.StringIO(printed))["True"]
    assert expected.nunique() > 250
    predictor = percl.Predictor(tmp_path / "model")
    for found in (
        model.predict_proba(X),
        model.predict_proba(pl.from_pandas(X)),
        pickle.loads(pickle.dumps(model)).predict_proba(X),
        predictor.predict_proba(X.to_dict("records")),
    ):
        np.testing.assert_allclose(found[:, 1], expected, atol=1e-6)
    with pytest.warns(percl.DataWarning, match='"review", which this table lacks'):
        without = model.predict_proba(X[["size"]])
    np.testing.assert_array_equal(without, model.predict_proba(X.assign(review=None)))
    assert model.partial_fit(X, y).column_roles_["review"] == "text"


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    "forms",
    [
        ["{} {}"] * 3,
        ["{}; {}", "{}; {}", "{} {}"],
        ["{}, {}", "{} | {}", "{}\t{}", '"{}" {}', "{}\n{}", "{}; {}", "{}; {}"],
    ],
)
def test_a_file_of_only_the_text_is_one_column(header, forms, tmp_path):
    model = percl.TabularClassifier(**QUICK).fit(*reviews(200, 5))
    later = pd.DataFrame({"review": [form.format(*WORDS[i:]) for i, form in enumerate(forms)]})
    expected = model.predict_proba(later)
    assert len(set(expected[:, 1])) == len(forms)
    for table in (later, later.assign(y=True)):
        for separator in ",;"[: table.shape[1]]:
            table.to_csv(tmp_path / "later.csv", sep=separator, index=False, header=header)
            np.testing.assert_array_equal(model.predict_proba(tmp_path / "later.csv"), expected)


def test_a_model_keeps_only_words_that_several_share():
    X, y = reviews(400, 6)
    groups = np.arange(400) // 8
    for rows, words in (
        (slice(0, 50, 10), "shared"),
        (slice(0, 40, 10), "Fourtimes"),
        (slice(80, 88), "Onegroup"),
        (slice(0, 400, 20), "write to somebody@example.org, or call 555-867-5309"),
        (slice(1, 400, 20), "or (415) 246 8101"),
    ):
        X.iloc[rows, 0] += f" {words}"
    X.iloc[100:200:10, 0] = "the same Duplicate in ten rows"
    secrets = [b"Fourtimes", b"somebody", b"example", b"5309", b"867", b"415", b"8101"]
    for given, hidden in ((None, []), (groups, [b"Onegroup"])):
        stored = percl.TabularClassifier(**QUICK).fit(X, y, groups=given)._model.to_bytes()
        assert b"shared" in stored
        assert not [word for word in [*secrets[:3], b"Duplicate", *hidden] if word in stored]
        assert not [word for word in secrets[3:] if b'"' + word + b'\\"' in stored]


@pytest.mark.parametrize(
    ("name", "form", "role"),
    [
        ("Name", "{a}, Mr. {b} {c}", "ignored"),
        ("buyer", "{a} {b} {c}", "ignored"),
        ("buyer", "{a} van der {b}", "ignored"),
        ("BUYER", "{A} {B} {C}", "ignored"),
        ("cast", "{a} {b}, {b} {c}, {c} {a}, {a} {c}, {b} {a}", "ignored"),
        ("home", "flat 2, {n} {x} road, near the {y} bridge", "ignored"),
        ("ship_to", "{x} {y} {z}, {n} {x} road, springfield, illinois, united states", "ignored"),
        ("review_author", "{x} {y} {z}", "ignored"),
        ("passengers", "{x} {y} {z} and {z} {x}", "ignored"),
        ("HOLDER", "MR {A} {B} {C} AND MRS {B} {A} {C}", "ignored"),
        ("address_notes", "{x} {y} {z}", "text"),
        ("customer", "my {x} is {y} and I would like a {z} back", "text"),
        ("link", "https://example.org/{x}/{y}/{z}/{n}", "ignored"),
        ("x", "the {x} was {y} and {z}", "text"),
        ("comment", "{x} {y}", "text"),
        ("fault", "THE {A} IS {B} WHEN THE {C} STARTS", "text"),
        ("headline", "{a} {b} Beats {c} Again", "text"),
    ],
)
def test_names_stay_out_and_sentences_come_in(name, form, role):
    def cell(n, x, y, z):
        cases = dict(
            zip("abcABC", [*map(str.title, (x, y, z)), *map(str.upper, (x, y, z))], strict=True)
        )
        return form.format(n=n, x=x, y=y, z=z, **cases)

    r = np.random.default_rng(7)
    cells = [cell(n, *r.choice(WORDS[:40], 3)) for n in range(1, 201)]
    X, y = pd.DataFrame({name: cells, "size": r.normal(size=200)}), r.normal(size=200)
    assert percl.TabularRegressor(**QUICK).fit(X, y).column_roles_[name] == role
    assert percl.TabularRegressor(**QUICK, text=name).fit(X, y).column_roles_[name] == "text"


def test_more_texts_than_a_column_may_have_categories():
    r = np.random.default_rng(8)
    y = r.random(70_000) < 0.5
    X = pd.DataFrame(
        {"x": [f"item {i} was rather {('bad', 'good')[int(v)]} today" for i, v in enumerate(y)]}
    )
    model = percl.TabularClassifier(preset="fast", max_iter=1).fit(X, y)
    assert (model.predict(X) == y).all()


def test_each_of_many_classes_is_told_by_its_word():
    r = np.random.default_rng(9)
    y = r.integers(40, size=2000)
    X = pd.DataFrame({"x": [" ".join([WORDS[c], *r.choice(WORDS[40:], 4)]) for c in y]})
    assert percl.TabularClassifier(preset="fast").fit(X, y).held_out_scores_["accuracy"] > 0.95


@pytest.mark.parametrize(
    ("last", "rows"), [("Overall: worth it", 201), ("Average (at best)", 201), ("Average:", 200)]
)
def test_a_last_review_is_not_taken_for_a_row_of_statistics(command, tmp_path, last, rows):
    X, y = reviews(200, 10)
    X["stars"] = 1.5 + y
    X.loc[200] = last, 2.0
    data, model = tmp_path / "reviews.csv", tmp_path / "model"
    X.to_csv(data, index=False)
    flags = ["--preset", "fast", "--epochs", 1, "--folds", 2, "--out-of-fold", tmp_path / "out"]
    command("train", data, *flags, "-o", model)
    assert len(pd.read_csv(tmp_path / "out")) == rows
    assert len(pd.read_csv(io.StringIO(command("predict", model, data)))) == rows
