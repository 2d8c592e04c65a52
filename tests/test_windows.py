"""What differs on Windows, as nearly as it can be imitated."""

import os
import subprocess
import sys
from pathlib import Path
from unittest.mock import Mock

import pytest
import remembering
from sphericaldreamer.core.worker.cli import main
from sphericaldreamer.core.worker.commands import doctor


@pytest.mark.parametrize("tests", ["capture/test_walk_solving.py", "export/test_large_worlds.py"])
def test_these_pass_where_the_default_integer_has_32_bits(tests, tmp_path):
    options = ["-p", "narrow_integers", "-p", "no:cacheprovider", f"--basetemp={tmp_path}", "--tb=line"]
    command = [sys.executable, "-m", "pytest", *options, Path(__file__).parent / "core" / tests]
    afresh = os.environ | {remembering.FOLDER: ""}
    done = subprocess.run(command, capture_output=True, text=True, env=afresh)
    assert done.returncode == 0, done.stdout


@pytest.mark.parametrize(
    "error",
    [
        OSError('[WinError 1114] A DLL initialization routine failed. Error loading "c10.dll"'),
        ImportError("DLL load failed while importing onnxruntime_pybind11_state"),
    ],
)
def test_the_command_line_names_a_missing_visual_cpp_runtime(error, monkeypatch, capsys):
    monkeypatch.setattr(doctor, "run", Mock(side_effect=error))
    assert main(["doctor"]) == 2 and "Visual C++ Redistributable" in capsys.readouterr().err
