"""The fingerprint's guard. integration/test_quick_run.py compares a real run with it."""

import pytest

from luroth import fingerprint


@pytest.mark.parametrize("text", ["", "table,dataset,protocol,model,at,mean,digest\n"])
def test_empty_fingerprint_fails(tmp_path, capsys, text):
    (tmp_path / "fingerprint.csv").write_text(text)
    assert fingerprint.main("check", str(tmp_path / "fingerprint.csv"), str(tmp_path)) == 1
    assert "has no rows" in capsys.readouterr().out
