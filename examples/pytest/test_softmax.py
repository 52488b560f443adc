import subprocess
from pathlib import Path

import numpy as np
import pytest

SHADER = Path(__file__).parent.parent / "softmax.wgsl"


@pytest.mark.parametrize("rows", [1, 7, 300])
def test_softmax(tmp_path, rows):
    scores = np.random.default_rng(rows).normal(scale=10, size=(rows, 64)).astype(np.float32)
    np.save(tmp_path / "scores.npy", scores)
    subprocess.run(
        ["lockstep", "check", SHADER, "--groups", str(rows), "--bind", "scores=scores.npy",
         "--bind", f"weights=zeros:{rows}x64", "--out", "weights=weights.npy"],
        cwd=tmp_path, check=True)

    want = np.exp(scores - scores.max(axis=1, keepdims=True))
    want /= want.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(np.load(tmp_path / "weights.npy"), want, rtol=1e-5, atol=1e-30)
