"""Models pass both ways between Python and the command."""

import io
import pickle

import numpy as np
import pandas as pd
import percl
import pytest


def test_the_command_reads_a_model_from_python(moons_file, command, tmp_path):
    table = pd.read_csv(moons_file)
    X, y = table[["x2", "x1"]], table["label"].map({0: "upper", 1: "lower"})
    model = percl.MLPClassifier((8,), preset="auto", random_state=0).fit(X, y)
    model.save(tmp_path / "model")
    printed = pd.read_csv(
        io.StringIO(command("predict", tmp_path / "model", moons_file, "--proba"))
    )
    assert printed["prediction"].tolist() == model.predict(X).tolist()
    np.testing.assert_allclose(printed[["lower", "upper"]], model.predict_proba(X), atol=1e-5)


def test_python_reads_a_model_from_the_command(moons_file, command, tmp_path):
    table = pd.read_csv(moons_file)
    table.insert(0, "side", np.where(table["x1"] > 0, "right", "left"))
    table.to_csv(path := tmp_path / "table.csv", index=False)
    command("train", path, "--hidden", 8, "-o", tmp_path / "model")
    wanted = pd.read_csv(io.StringIO(command("predict", tmp_path / "model", path)))["prediction"]
    model = percl.load(tmp_path / "model")
    assert model.feature_names_in_.tolist() == ["side", "x1", "x2"]
    assert model.predict(path).tolist() == wanted.tolist()
    assert model.predict(table[["x2", "side", "x1"]]).tolist() == wanted.tolist()


def test_a_model_with_an_embedding_predicts_pickles_and_trains_on(moons_file, command, tmp_path):
    path, table = tmp_path / "model", pd.read_csv(moons_file)
    X, y = table[["x1", "x2"]], table["label"]
    flags = ["--preset", "plain", "--epochs", 5, "--device", "reference", "-o", path]
    command("train", moons_file, "--embedding", "periodic", "--hidden", 5, *flags)
    printed = command("predict", path, moons_file, "--proba", "--device", "reference")
    wanted = pd.read_csv(io.StringIO(printed))[["0", "1"]]
    model = percl.load(path, device="reference")
    assert [weights.shape for weights in model.coefs_] == [(2 * 3 + 2, 5), (5, 2)]
    np.testing.assert_allclose(model.predict_proba(X), wanted, atol=1e-6)

    model.set_params(random_state=0).partial_fit(X, y)
    copy = pickle.loads(pickle.dumps(model))
    assert copy.coefs_[0].shape == (8, 5)
    trained = model.partial_fit(X, y).predict_proba(X)
    assert not np.allclose(trained, wanted)
    np.testing.assert_array_equal(copy.partial_fit(X, y).predict_proba(X), trained)

    model.coefs_[0][:] = 0
    assert len(np.unique(model.predict_proba(X), axis=0)) == 1


@pytest.mark.parametrize("labels", [(-1, 10), ("01", "1"), ("é", "a b")])
@pytest.mark.parametrize("kind", [percl.MLPClassifier, percl.Perceptron])
def test_a_loaded_model_predicts_the_same_and_trains_on(kind, labels, moons, tmp_path):
    X, y = moons[0], np.array(labels)[moons[1]]
    model = kind(device="reference").partial_fit(X, y, classes=labels)
    model.save(tmp_path / "model")
    loaded = percl.load(tmp_path / "model", device="reference")
    assert type(loaded) is kind
    assert loaded.predict(X).tolist() == model.predict(X).tolist()
    assert loaded.partial_fit(X, y).t_ == len(X)


@pytest.mark.parametrize(
    "labels",
    [
        np.array([False, True]),
        np.array(["False", "True"]),
        np.array(["1", "2"]),
        np.array([1, 2], np.int8),
        np.array([1.0, 2.0]),
    ],
    ids=lambda labels: f"{labels[0]!r}",
)
def test_labels_keep_their_type(labels, moons, tmp_path):
    model = percl.Perceptron(device="reference").fit(moons[0], labels[moons[1]])
    model.save(tmp_path / "model")
    loaded = percl.load(tmp_path / "model").classes_
    assert (loaded.tolist(), loaded.dtype) == (labels.tolist(), labels.dtype)


def test_bad_files_are_named(moons_file, tmp_path):
    with pytest.raises(OSError, match="absent"):
        percl.load(tmp_path / "absent")
    with pytest.raises(ValueError, match=r"moons\.csv"):
        percl.load(moons_file)


def test_no_output_replaces_a_data_file(moons, tmp_path):
    (data := tmp_path / "data.csv").write_text("a,b\n1,2\n")

    def classifier(**options):
        return percl.TabularClassifier(hidden_layer_sizes=2, device="reference", options=options)

    model = classifier().fit(*moons)
    writers = {
        "model": model.save,
        "model.onnx": model.export,
        "report": lambda path: classifier().fit(*moons, report=path),
        "checkpoint": lambda path: classifier(checkpoint=str(path)).fit(*moons),
    }
    for name, write in writers.items():
        with pytest.raises(ValueError, match=r"would replace .*data\.csv.*name another file"):
            write(data)
        assert data.read_text() == "a,b\n1,2\n"
        write(tmp_path / name)
        write(tmp_path / name)
