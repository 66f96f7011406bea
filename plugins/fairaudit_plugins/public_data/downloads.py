"""The datasets that state no licence, and so are downloaded once instead of shipped."""

import os
from pathlib import Path
from typing import Any

from fairaudit import InputError

_GITHUB = "https://raw.githubusercontent.com"
COMPAS_URL = (
    f"{_GITHUB}/propublica/compas-analysis/bafff5da3f2e45eca6c2d5055faad269defd135a/compas-scores-two-years.csv"
)
COMPAS_SHA256 = "c451db85908b2f7fef1d83203bedf6b71ecda0d5af468d82ae62178f91d0cc7d"
LAW_URL = f"{_GITHUB}/osu-srml/CF_Representation_Learning/8d9a9e501a1774d01144d9943de9e6b1ff84361c/data/law_data.csv"
LAW_SHA256 = "cbf494af5e0ac317015cf64945a20587c08ec77118e183d3ddb0026719956d88"

# Not the names, birth dates and case numbers, nor what was recorded after the screening, which leaks the label.
COMPAS_COLUMNS = [
    "sex", "age", "age_cat", "race", "juv_fel_count", "juv_misd_count", "juv_other_count", "priors_count",
    "c_charge_degree", "decile_score", "score_text", "v_decile_score", "two_year_recid",
]  # fmt: skip


def compas() -> Any:
    import pandas as pd

    return pd.read_csv(fetch(COMPAS_URL, COMPAS_SHA256), usecols=COMPAS_COLUMNS)


def law_school() -> Any:
    import pandas as pd

    frame = pd.read_csv(fetch(LAW_URL, LAW_SHA256), usecols=["race", "sex", "LSAT", "UGPA", "ZFYA"])
    return frame.assign(sex=frame["sex"].map({1: "Female", 2: "Male"}))


def fetch(url: str, sha256: str) -> Path:
    """A file that is already in the data folder is used as it is. The checksum guards only the download."""
    import pooch

    folder = Path(os.environ.get("FAIRAUDIT_DATA") or pooch.os_cache("fairaudit")).expanduser()
    path = folder / url.rpartition("/")[2]
    if not path.is_file():
        try:
            pooch.retrieve(url, f"sha256:{sha256}", fname=path.name, path=folder)
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "hash" in str(error) else type(error).__name__
            raise InputError(
                f"{path.name} could not be downloaded ({cause}). Save {url} in {folder}, or set FAIRAUDIT_DATA "
                "to a folder that has it."
            ) from None
    return path
