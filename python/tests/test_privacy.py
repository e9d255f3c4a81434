"""Models, exports and reports get sent on, so they name no one."""

import json
import re

import numpy as np
import pandas as pd
import percl
import pytest

pytestmark = pytest.mark.filterwarnings("ignore::percl.DataWarning")
QUICK = {"max_iter": 1, "n_estimators": 1, "device": "reference"}
PEOPLE = np.arange(200) % 40
Y = np.random.default_rng(0).normal(size=200)


def preprocessing(estimator):
    content = estimator._model.to_bytes()
    header = json.loads(content[8 : 8 + int.from_bytes(content[:8], "little")])
    return json.loads(header["__metadata__"]["preprocessing"])


def spelt(form):
    return [form.format(person) for person in PEOPLE]


@pytest.mark.parametrize("dtype", [object, "category"])
@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("contact", "person{}@example.org"),
        ("contact", "A. Person <a.{}@mail.example.org>"),
        ("contact", "+44 20 7946 09{:02}"),
        ("contact", "(202) 555-01{:02} x12"),
        ("contact", "202-555-01{:02}"),
        ("contact", "077009000{:02}"),
        ("Phone no.", "555-01{:02}"),
        ("source", "192.0.2.{}"),
        ("source", "2001:db8::{}"),
        ("home", "{} Mill Lane, Town"),
        ("homeAddress", "Am Markt {}"),
        ("email", "u{}@vip.163.com"),
        ("email", "u{}@localhost"),
        ("phone", "Tel. 202-555-01{:02} (home)"),
        ("key", "0151 234567{:02}"),
        ("client", "192.0.2.{}:8080"),
        ("client", "00-1A-2B-3C-4D-{:02}"),
        ("home", "Flat 2, {} Maple Way"),
        ("home", "Hauptstraße {}"),
        ("Patient name", "Person {}"),
        ("customer_name", "Person {}"),
    ],
)
def test_addresses_and_phone_numbers_are_left_out(name, form, dtype):
    X = pd.DataFrame({name: pd.Series(spelt(form), dtype=dtype), "dose": Y})
    assert percl.TabularRegressor(**QUICK).fit(X, Y).column_roles_[name] == "ignored"
    kept = percl.TabularRegressor(**QUICK, categorical=name).fit(X, Y)
    assert kept.column_roles_[name] == "category"


@pytest.mark.parametrize(
    ("name", "form"),
    [
        ("income", "{0}0000-{0}9999"),
        ("email", "plan {}"),
        ("address", "U{}"),
        ("drive", "{} wheel drive"),
        ("version", "10.0.1.{}"),
        ("product_name", "Widget {}"),
        ("income", "{0}0 000 - {0}9 999"),
        ("cell_count", "12000{:02}"),
        ("user_country_name", "Land {}"),
        ("drug", "0002-3227-{:02}"),
        ("os", "10.0.19045.{}"),
        ("handle", "@team{}"),
        ("zip", "021{:02}"),
    ],
)
def test_other_words_are_kept(name, form):
    X = pd.DataFrame({name: spelt(form)})
    assert percl.TabularRegressor(**QUICK).fit(X, Y).column_roles_[name] != "ignored"


def test_phone_numbers_that_are_held_as_numbers_are_left_out():
    X = pd.DataFrame({"mobile": 2025550100 + PEOPLE, "phone_calls": PEOPLE})
    roles = percl.TabularRegressor(**QUICK).fit(X, Y).column_roles_
    assert roles == {"mobile": "ignored", "phone_calls": "number"}


def test_an_address_among_other_words_is_not_stored():
    X = pd.DataFrame({"referrer": ["web", "shop", "friend", "post"] * 49 + ["ann@example.org"] * 4})
    model = percl.TabularRegressor(**QUICK).fit(X, Y)
    assert preprocessing(model)["columns"][0]["categories"] == ["friend", "post", "shop", "web"]
    options = pd.DataFrame({"drive": ["4 Wheel Drive", "2 Lane Road"] * 100})
    assert percl.TabularRegressor(**QUICK).fit(options, Y).column_roles_ == {"drive": "category"}


@pytest.mark.parametrize("rows", [3, 11, 61, 200])
@pytest.mark.parametrize(
    "options", [{}, {"bins": 64}, {"loss": "absolute"}, {"preset": "plain", "scale": "rank"}]
)
def test_no_stored_number_is_one_rows_own(rows, options):
    g = np.random.default_rng(rows)
    salary, stamp = g.uniform(3e4, 25e4, rows).round(2), 1.7e9 + g.uniform(0, 9e3, rows).round(2)
    seconds = g.integers(0, 10**9, rows)
    X = pd.DataFrame({"salary": salary, "stamp": stamp, "born": pd.to_datetime(seconds, unit="s")})
    X["lone"], X["spike"] = salary[:1].tolist() + [np.nan] * (rows - 1), np.eye(rows)[0] * salary
    model = percl.TabularRegressor(**QUICK, options=options).fit(X, salary / 3)
    stored = np.array(re.findall(r"\d[\d.]*(?:e[-+]\d+)?", json.dumps(preprocessing(model))), float)
    for values in (salary, salary / 3, stamp, seconds):
        assert abs(stored[:, None] - values).min() > 0.02


def test_a_report_counts_values_and_quotes_none(tmp_path):
    towns = ["Oslo", "Lima", "lIMA", "Lima"] * 49 + ["Oslo"] * 3 + ["Xanadu"]
    X = pd.DataFrame({"town": towns, "code": [*"12345", "Quux"] * 33 + ["1", "2"]})
    later = X.assign(town="Zembla")
    with pytest.warns(percl.DataWarning) as caught:
        percl.TabularRegressor(**QUICK).fit(X, Y, eval_set=(later, Y), report=tmp_path / "report")
    told, report = " ".join(str(w.message) for w in caught), (tmp_path / "report").read_text()
    for value in ("lIMA", "Xanadu", "Zembla"):
        assert value in told and value not in report
    # A common category may head a row of the effects, but no notice quotes it.
    assert "Quux" in told and "Quux" not in report.replace("<tr><td>Quux</td>", "")
    assert "1 spelling is merged" in report and "1 value that was rare or absent" in report


def test_a_reports_effects_name_only_categories_that_five_rows_have(tmp_path):
    towns = ["Oslo", "Lima"] * 40 + [f"Hamlet{letter}" for letter in "abcdefghijkl"] * 4
    X = pd.DataFrame({"town": towns}).sample(frac=1, random_state=0)
    X["x"] = np.arange(len(X)) / 100
    percl.TabularRegressor().fit(X, 3.5 * (X["town"] == "Oslo"), report=tmp_path / "report")
    report = (tmp_path / "report").read_text()
    assert "Oslo" in report and "(a rare one)" in report and "Hamlet" not in report
