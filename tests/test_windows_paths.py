from pathlib import Path

import pytest

from fairaudit import InputError
from fairaudit.config import read_toml


@pytest.mark.parametrize("path", [r"C:\Users\me\a.csv", r"C:\data\a.csv", r"C:\temp\new.csv", r"exports\b.csv"])
@pytest.mark.parametrize("key", ["data", "out", "engagement.logo"])
def test_a_windows_path_in_double_quotes_gets_the_cause_and_a_remedy_that_works(key, path):
    Path("audit.toml").write_text(f'{key} = "{path}"')
    with pytest.raises(InputError, match=r"a backslash starts an escape.*single quotes"):
        read_toml(Path("audit.toml"))
    Path("audit.toml").write_text(f"data = '{path}'")
    assert read_toml(Path("audit.toml")) == {"data": path}
