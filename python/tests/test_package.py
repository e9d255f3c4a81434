"""What an installed package carries and finds. None of this needs a device."""

import ctypes
import os
import subprocess
import sys

import numpy as np
import percl
import pytest
from percl import _drivers

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems register every driver")


def run(*words):
    words = [sys.executable, "-m", "percl", *map(str, words)]
    return subprocess.run(words, capture_output=True, encoding="utf-8")


def test_the_command_and_the_library_share_files_of_any_name(moons, tmp_path):
    (folder := tmp_path / "données 数据").mkdir()
    fitted = percl.MLPClassifier((8,), device="reference", n_iter_no_change=np.inf, max_iter=3)
    fitted.fit(*moons).save(folder / "modèle")
    fitted.export(folder / "modèle.onnx")
    assert {path.name for path in folder.iterdir()} == {"modèle", "modèle.onnx"}
    np.savetxt(folder / "ключ.csv", moons[0], delimiter=",")
    done = run("predict", folder / "modèle", folder / "ключ.csv")
    assert done.returncode == 0, done.stderr
    labels = [int(line.split(",")[0]) for line in done.stdout.splitlines()[1:]]
    assert labels == list(fitted.predict(moons[0]))


def test_the_commands_failure_is_passed_on():
    done = run("predict", "--déjà")
    assert done.returncode == 2 and "déjà" in done.stderr


@pytest.fixture
def extra(monkeypatch, tmp_path):
    """Stands for Intel's runtime, on a machine whose user has chosen no driver."""
    (package := tmp_path / "intel_opencl_rt-1.dist-info").mkdir()
    (package / "RECORD").write_text("libintelocl.so,,\n")
    (tmp_path / "libintelocl.so").touch()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(os, "environ", {})
    return tmp_path


@on_linux
@pytest.mark.parametrize("system_has_device", [False, True])
def test_the_extras_driver_is_used_only_without_another(system_has_device, extra, monkeypatch):
    monkeypatch.setattr(_drivers, "COMMAND", "/bin/true" if system_has_device else "/bin/false")
    _drivers.choose_driver()
    driver = None if system_has_device else str(extra / "libintelocl.so")
    assert os.environ.get("OCL_ICD_VENDORS") == os.environ.get("OCL_ICD_FILENAMES") == driver


@on_linux
@pytest.mark.parametrize("system_has_loader", [False, True])
def test_the_wheels_loader_is_used_only_without_another(system_has_loader, extra, monkeypatch):
    loaded = []

    def load(name):
        if name == "libOpenCL.so.1" and not system_has_loader:
            raise OSError
        loaded.append(os.path.dirname(name))

    (extra / "loader").mkdir()
    (extra / "loader/libOpenCL.so.1").touch()
    monkeypatch.setattr(ctypes, "CDLL", load)
    monkeypatch.setattr(_drivers, "FOLDER", str(extra))
    monkeypatch.setattr(_drivers, "COMMAND", "/bin/true")
    folder = "" if system_has_loader else str(extra / "loader")
    assert _drivers.choose_driver().get("LD_LIBRARY_PATH", "") == folder
    assert loaded == [folder]
