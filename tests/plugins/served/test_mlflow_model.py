"""Against MLflow itself: its folders, its stores and its server."""

import gc
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder

import fairaudit
from fairaudit import InputError
from fairaudit_plugins.served.signature import typed
from support import UNCHECKED, applicants

mlflow = pytest.importorskip("mlflow")
yaml = pytest.importorskip("yaml")

PEOPLE = applicants(600).assign(
    age=lambda rows: rows["age"].where(rows.index % 9 > 0),
    pay=lambda rows: rows["years worked"] * 10.0,
    zip=lambda rows: rows["group"].map({"a": "10001", "b": "94110"}),
)
FEATURES = ["zip", "skill", "job", "age", "pay"]
SKILL, LABEL = PEOPLE[["skill"]], PEOPLE["label"]


def save(model, folder, signature=None, flavor="sklearn", **more):
    getattr(mlflow, flavor).save_model(model, str(folder), signature=signature, pip_requirements=[], **more)
    return str(folder)


def simple(folder="model", **more):
    model = LogisticRegression().fit(SKILL, LABEL)
    return model, save(model, folder, mlflow.models.infer_signature(SKILL), **more)


def pipeline(people, folder, **more):
    columns = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore"), ["zip", "job"]), (SimpleImputer(), ["skill", "age", "pay"])
    )
    model = make_pipeline(columns, LogisticRegression(solver="newton-cholesky")).fit(people[FEATURES], LABEL)
    kinds = zip(["string", "double", "string", "long", "double"], FEATURES, strict=True)
    inputs = mlflow.types.Schema([mlflow.types.ColSpec(kind, name, required=name != "age") for kind, name in kinds])
    return model, save(model, folder, mlflow.models.ModelSignature(inputs), skops_trusted_types=["numpy.dtype"], **more)


def names(folder="."):
    return sorted(path.name for path in Path(folder).iterdir())


def audited(data, **options):
    roles = {"sensitive": "group", "label": "label", "positive_is": "favorable", "disable": UNCHECKED}
    return fairaudit.audit(data, **roles | options).measurements


@contextmanager
def served(folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = ["-m", "mlflow", "models", "serve", "-m", folder, "--env-manager", "local", "-h", "127.0.0.1"]
    # It starts uvicorn by name.
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    server = subprocess.Popen([sys.executable, *command, "-p", str(port)], env=environment, start_new_session=True)
    try:
        deadline = time.monotonic() + 180
        while True:
            with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
                break
            assert server.poll() is None and time.monotonic() < deadline
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}"
    finally:
        with suppress(ProcessLookupError):
            os.killpg(server.pid, signal.SIGKILL)
        server.wait()


@pytest.mark.skipif(sys.platform == "win32", reason="it stops a process group")
@pytest.mark.parametrize("method", ["predict", "predict_proba"])
def test_a_folder_and_its_server_give_the_audit_of_the_models_own_predictions(method):
    model, folder = pipeline(PEOPLE, Path("model").resolve(), pyfunc_predict_fn=method)
    PEOPLE.astype({"pay": int, "age": "Int64"}).to_csv("people.csv", index=False)
    own = getattr(model, method)(PEOPLE[FEATURES])
    if method == "predict":
        expected, rule, output = audited(PEOPLE.assign(own=own), decision="own"), {}, []
    else:
        rule, output = {"threshold": 0.4}, ["served.output=1"]
        expected = audited(PEOPLE.assign(own=own[:, 1]), score="own", **rule)
    assert expected["value"].notna().sum() > 10
    pd.testing.assert_frame_equal(audited("people.csv", model=folder, set=output, **rule), expected)
    with served(folder) as url:
        settings = [*output, "served.text=zip", "served.batch_size=70"]
        found = audited("people.csv", model=url, features=FEATURES, set=settings, **rule)
    pd.testing.assert_frame_equal(found, expected)
    assert names() == ["model", "people.csv"]


@pytest.mark.parametrize(
    ("section", "change", "reason"),
    [
        ("sklearn", {"serialization_format": "cloudpickle"}, "a pickle"),
        ("sklearn", {"skops_trusted_types": ["acme.Step"]}, "--trust acme.Step"),
        ("python_function", {"loader_module": "acme"}, "loaded by acme"),
        ("python_function", {"loader_module": "mlflow.pyfunc.model"}, "loaded by mlflow.pyfunc.model"),
        ("python_function", {"code": "code"}, "sets code"),
        ("python_function", {"data": "../other/model.pkl"}, "not a file beside"),
        ("python_function", {"predict_fn": "sklearn_model"}, "calling sklearn_model"),
    ],
)
def test_what_may_run_code_is_refused(load, section, change, reason):
    simple()
    described = yaml.safe_load((file := Path("model/MLmodel")).read_text())
    described["flavors"][section] |= change
    file.write_text(yaml.safe_dump(described))
    with pytest.raises(InputError, match=f"{reason}.*--allow-pickle"):
        load("model")


def test_a_pickle_loads_when_allowed(load):
    model, folder = simple(serialization_format="cloudpickle")
    with pytest.raises(InputError, match="--allow-pickle"):
        load(folder)
    np.testing.assert_array_equal(load(folder, allow_pickle=True).predict(PEOPLE), model.predict(SKILL))


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_python_models_frame_is_matched_to_the_rows_by_its_index(load):
    class Sorting(mlflow.pyfunc.PythonModel):
        def predict(self, context, model_input, params=None):
            return model_input.assign(twice=2 * model_input["skill"]).sort_values("twice")

    mlflow.pyfunc.save_model("model", python_model=Sorting(), pip_requirements=[])
    with pytest.raises(InputError, match="--allow-pickle"):
        load("model", ["skill"])
    found = load("model", ["skill"], allow_pickle=True, output="twice").predict(PEOPLE[::-1])
    np.testing.assert_array_equal(found, 2 * PEOPLE["skill"][::-1])


def test_a_module_in_the_folder_and_a_path_that_mlflow_misreads_are_refused(load):
    simple()
    Path("model/skops.py").touch()
    with pytest.raises(InputError, match=r"holds skops\.py"):
        load("model")
    with pytest.raises(InputError, match="as a URI"):
        load(Path("model").rename("a%20b"))


def test_an_onnx_graph_needs_no_pickle(load):
    X = SKILL.to_numpy("float32")
    model = LogisticRegression().fit(X, LABEL)
    folder = save(pytest.importorskip("skl2onnx").to_onnx(model, X), "model", flavor="onnx")
    found = load(folder, ["skill"], output="output_probability.1").predict(PEOPLE)
    np.testing.assert_allclose(found, model.predict_proba(X)[:, 1], atol=1e-6)


def test_boosters_need_no_pickle_and_without_a_signature_need_features(load):
    xgboost, lightgbm = pytest.importorskip("xgboost"), pytest.importorskip("lightgbm")
    models = {
        "xgboost": xgboost.XGBClassifier(n_estimators=3).fit(SKILL, LABEL),
        "lightgbm": lightgbm.train({"objective": "binary", "verbose": -1}, lightgbm.Dataset(SKILL, LABEL), 3),
    }
    for flavor, model in models.items():
        folder = save(model, flavor, flavor=flavor)
        np.testing.assert_array_equal(load(folder, ["skill"]).predict(PEOPLE), model.predict(SKILL))
        with pytest.raises(InputError, match="--features"):
            load(folder)
    (file := Path("xgboost/MLmodel")).write_text(file.read_text().replace("xgboost.sklearn.", "acme."))
    with pytest.raises(InputError, match=r"calls acme\.XGBClassifier"):
        load("xgboost", ["skill"])


def test_a_tensor_signature_takes_the_features_in_order(load):
    X = PEOPLE[["skill", "pay"]].to_numpy("float32")
    model = LogisticRegression().fit(X, LABEL)
    folder = save(model, "model", mlflow.models.infer_signature(X))
    np.testing.assert_array_equal(load(folder, ["skill", "pay"]).predict(PEOPLE), model.predict(X))
    with pytest.raises(InputError, match="takes 2 features"):
        load(folder, ["skill", "pay", "age"])


def test_uris_are_fetched_and_leave_nothing_behind(load, monkeypatch, tmp_path):
    model, folder = simple(tmp_path / "a model")
    with pytest.raises(InputError, match="no MLflow store"):
        load("models:/loans/1")
    assert names() == ["a model"]
    monkeypatch.setenv("MLFLOW_ALLOW_FILE_STORE", "true")
    monkeypatch.setenv("MLFLOW_TRACKING_URI", (tmp_path / "store").as_uri())
    store = mlflow.MlflowClient()
    run = store.create_run(store.create_experiment("loans")).info
    store.log_artifacts(run.run_id, folder, "model")
    store.create_registered_model("loans")
    store.create_model_version("loans", f"{run.artifact_uri}/model")
    Path("temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    for uri in [Path(folder).as_uri(), f"runs:/{run.run_id}/model", "models:/loans/1"]:
        np.testing.assert_array_equal(load(uri).predict(PEOPLE), model.predict(SKILL))
    with pytest.raises(InputError, match="cannot fetch models:/loans/2"):
        load("models:/loans/2")
    gc.collect()
    assert (names(), names("temporary")) == (["a model", "store", "temporary"], [])


def test_loading_turns_telemetry_off(load, monkeypatch):
    _, folder = simple()
    monkeypatch.delenv("MLFLOW_DISABLE_TELEMETRY")
    load(folder)
    assert os.environ["MLFLOW_DISABLE_TELEMETRY"] == "true"


@pytest.mark.filterwarnings("ignore:Hint")
def test_a_servers_option_and_blanks_in_required_integers_are_refused(load):
    X = PEOPLE[["years worked"]]
    folder = save(LogisticRegression().fit(X, LABEL), "model", mlflow.models.infer_signature(X))
    with pytest.raises(InputError, match=r"served\.retries is for"):
        load(folder, retries=1)
    with pytest.raises(InputError, match=r"signature \(Incompatible input types for column years worked"):
        load(folder).predict(X.where(X > 3))


@pytest.mark.parametrize(
    ("cell", "kind"),
    [(1.5, "int64"), (2**31, "int32"), ("many", "float64"), (2, "bool"), (1.5, "str"), ("1/2/2026", "M8[ns]")],
)
def test_a_cast_never_changes_a_value(cell, kind):
    with pytest.raises(InputError, match=f"takes 'x' as .*{cell}"):
        typed(pd.Series([cell], name="x"), np.dtype(kind))


def test_text_reaches_the_model_as_it_was_learned_and_the_report_names_and_hashes_the_folder():
    people = PEOPLE.assign(zip=PEOPLE["group"].map({"a": "00501", "b": "1.50"}), job=" " + PEOPLE["job"])
    model, folder = pipeline(people, Path("loans").resolve(), pyfunc_predict_fn="predict_proba")
    people.to_csv("people.csv", index=False)
    expected = audited(people.assign(own=model.predict_proba(people[FEATURES])[:, 1]), score="own", threshold=0.4)
    options = {"model": folder, "set": "served.output=1", "threshold": 0.4}
    pd.testing.assert_frame_equal(audited("people.csv", **options), expected)
    report = fairaudit.audit(people, sensitive="group", positive_is="favorable", disable=UNCHECKED, **options).report
    assert report.settings["model"] == "loans" and fairaudit.load_model(folder).sha256 in report.model_dump_json()
