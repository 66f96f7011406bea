"""Importing MLflow, and finding or fetching the folder that --model means."""

import hashlib
import os
import re
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

from fairaudit import InputError
from fairaudit.errors import one_line


def import_mlflow() -> Any:
    # MLflow starts its telemetry as it is imported.
    os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    try:
        import mlflow.pyfunc
    except ImportError as error:
        raise InputError(
            f"an MLflow model needs the mlflow extra ({error}). In fairaudit's folder, run: pip install '.[mlflow]'"
        ) from None
    return mlflow


def is_stored(spec: Any) -> bool:
    return isinstance(spec, str) and spec.startswith(("models:/", "runs:/"))


def local_folder(spec: Any) -> Path:
    folder = (_file(spec) if isinstance(spec, str) and spec.startswith("file:/") else Path(spec).expanduser()).resolve()
    if not (folder / "MLmodel").is_file():
        raise InputError(f"{folder} has no MLmodel file. Give the folder that has one.")
    if "#" in str(folder) or unquote(str(folder)) != str(folder):
        raise InputError(
            f"MLflow would read {folder} as a URI, and so look elsewhere. Move it to a path without # or %."
        )
    return folder


def download(uri: str, into: Path) -> Path:
    """Once, so that the copy that is checked is the one that is loaded, even if an alias moves."""
    mlflow = import_mlflow()
    for store in (mlflow.get_tracking_uri(), mlflow.get_registry_uri()):
        # MLflow would make an empty one.
        if (path := _local_store(store)) and not path.exists():
            raise InputError(f"there is no MLflow store at {path}. Name the one with {uri} in MLFLOW_TRACKING_URI.")
    try:
        return local_folder(mlflow.artifacts.download_artifacts(uri, dst_path=str(into)))
    except InputError:
        raise
    except Exception as error:
        cause = one_line(RuntimeError(re.sub(r"://\S*@", "://", str(error)))).partition(": ")[2]
    raise InputError(f"cannot fetch {uri} ({cause}). Check it and MLFLOW_TRACKING_URI, or give the model's folder.")


def folder_hash(folder: Path) -> str:
    """Of each file's place and content, apart from what Python caches when it runs the folder's code."""
    files = {file.relative_to(folder).as_posix(): file for file in folder.rglob("*") if file.is_file()}
    lines = []
    for name in sorted(name for name in files if "__pycache__" not in name.split("/")):
        with files[name].open("rb") as content:
            lines.append(f"{hashlib.file_digest(content, 'sha256').hexdigest()}  {name}\n")
    return hashlib.sha256(os.fsencode("".join(lines))).hexdigest()


def _file(uri: str) -> Path:
    parts = urlsplit(uri)
    if parts.netloc not in ("", "localhost"):
        raise InputError("a file: URI must be of this machine. Write it as file:///PATH, or give the path alone.")
    return Path(url2pathname(parts.path))


def _local_store(uri: str) -> Path | None:
    if uri.startswith("sqlite:///"):
        return Path(unquote(uri.removeprefix("sqlite:///").partition("?")[0]))
    if uri.startswith("file:"):
        return _file(uri)
    return None if "://" in uri or uri.startswith("databricks") else Path(uri)
