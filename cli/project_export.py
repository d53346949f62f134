"""Builds one phase of a PaddleRec 1.8 project as its runner would, and saves the programs.

    python project_export.py CONFIG PHASE train|infer OUTPUT

pdcc runs this once for a model. OUTPUT gets `main`, `startup` and `manifest`, which names the
inputs and the metrics, and the files and keys of the config that building the model has read."""

import builtins
import importlib
import json
import os
import sys
import traceback
import warnings
from contextlib import redirect_stdout
from io import StringIO
from typing import Any, Dict, List, Set

MANIFEST_VERSION = 1
METRIC_CLASSES = ("AUC", "RecallK", "PosNegRatio", "PrecisionRecall")

keys_read: Set[str] = set()
files_read: Set[str] = set()


class WatchedConfig(Dict[str, Any]):
    def __getitem__(self, key: str) -> Any:
        keys_read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        keys_read.add(key)
        return super().get(key, default)


def read_config(path: str) -> Dict[str, Any]:
    import yaml

    with open(path, "rb") as file:
        data = file.read()
    text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    try:
        return dict(yaml.safe_load(text))
    except yaml.YAMLError:  # PyYAML refuses tabs in places where YAML allows them
        return dict(yaml.safe_load(text.replace("\t", " ")))


def install_config(envs: Any, config: Dict[str, Any]) -> None:
    config.setdefault("workspace", ".")
    for runner in config["runner"]:  # PaddleRec fails on these unless `phases` is a list
        runner.pop("save_step_interval", None)
        runner.pop("save_step_path", None)
    for dataset in config["dataset"]:
        for key in ("sparse_slots", "dense_slots"):
            text = dataset.get(key)
            dataset[key] = "" if text is None else " ".join(str(text).split())
    for section in config["runner"] + config["dataset"] + config["phase"]:
        section["name"] = str(section["name"])
    with redirect_stdout(StringIO()):
        envs.set_global_envs(config)


def install_environment(envs: Any, config: Dict[str, Any], phase: str, kind: str) -> None:
    """What PaddleRec's launcher tells a job of one process. Its own models ask for some."""
    modes = config["mode"] if isinstance(config["mode"], list) else [config["mode"]]
    runners = (
        runner["name"]
        for runner in config["runner"]
        if runner["name"] in map(str, modes)
        and runner["class"].lower() == kind
        and phase in str(runner.get("phases") or phase)
    )
    envs.set_runtime_environs(
        {
            "PACKAGE_BASE": os.path.dirname(sys.modules["paddlerec"].__file__ or ""),
            "workspace": config["workspace"],
            "mode": next(runners, modes[0]),
            "fleet_mode": "ps",
            "train.trainer.trainer": "GeneralTrainer",
            "train.trainer.executor_mode": kind,
            "train.trainer.threads": 2,
            "train.trainer.platform": envs.get_platform(),
            "train.trainer.engine": "single",
        }
    )


def watch_reads(envs: Any) -> None:
    get_global_env, open_file = envs.get_global_env, builtins.open
    get_runtime_environ = envs.get_runtime_environ
    workspace = get_global_env("workspace")

    def watched_get(env_name: str, default_value: Any = None, namespace: Any = None) -> Any:
        keys_read.add(env_name if namespace is None else namespace + "." + env_name)
        value = get_global_env(env_name, default_value, namespace)
        if isinstance(value, str) and workspace in value:
            keys_read.add("workspace")
        return value

    def watched_environ(key: str) -> Any:
        keys_read.update({key} & {"mode", "workspace"})
        return get_runtime_environ(key)

    def watched_open(file: Any, mode: str = "r", *others: Any, **named: Any) -> Any:
        if isinstance(file, (str, os.PathLike)) and "r" in mode:
            files_read.add(os.fspath(file))
        return open_file(file, mode, *others, **named)

    envs.get_global_env, envs.get_runtime_environ = watched_get, watched_environ
    builtins.open = watched_open


def own_files(folder: str, modules: List[Any], libraries: List[str]) -> List[str]:
    """What the model has imported or opened, apart from libraries, relative to its folder."""
    paths = files_read | {getattr(module, "__file__", None) or "" for module in modules}
    outside = tuple(os.path.realpath(path) + os.sep for path in [*libraries, "/proc", "/sys"])
    real = {os.path.realpath(path) for path in paths if os.path.isfile(path)}
    own = [
        path for path in real if path.startswith(folder + os.sep) or not path.startswith(outside)
    ]
    return sorted(os.path.relpath(path, folder) for path in own)


def summarise(results: Dict[str, Any]) -> List[List[str]]:
    """For each entry of the line that ends an epoch: its kind, its name and its variables."""
    summaries = []
    for name, result in results.items():
        kind = type(result).__name__
        if not hasattr(result, "get_result"):
            summaries += [["Variable", str(name), result.name]] if hasattr(result, "name") else []
        elif kind in METRIC_CLASSES and type(result).__module__.startswith("paddlerec."):
            counters = [counter for counter, _ in result._global_metric_state_vars.values()]
            summaries.append([kind, list(result.get_result())[-1], *counters])
        else:
            summaries += summarise(result.get_result())
    return summaries


def export(config_path: str, phase_name: str, kind: str, output: str) -> None:
    import yaml
    from paddle import fluid
    from paddlerec.core.utils import envs

    config = read_config(config_path)
    install_config(envs, config)
    install_environment(envs, config, phase_name, kind)
    is_infer = kind == "infer"
    (phase,) = (phase for phase in config["phase"] if phase["name"] == phase_name)
    path = envs.os_path_adapter(envs.workspace_adapter(phase["model"]))
    folder = os.path.realpath(os.path.dirname(path))
    packages = [os.path.dirname(yaml.__path__[0]), os.path.dirname(fluid.__path__[0])]
    earlier_modules = set(sys.modules)
    sys.path[0] = folder
    watch_reads(envs)

    main, startup = fluid.Program(), fluid.Program()
    with fluid.program_guard(main, startup), fluid.unique_name.guard():
        module = importlib.import_module(os.path.splitext(os.path.basename(path))[0])
        model = module.Model(WatchedConfig(config, phase=[phase]))
        inputs = model.input_data(is_infer=is_infer, dataset_name=str(phase["dataset_name"]))
        setattr(model, "_infer_data_var" if is_infer else "_data_var", inputs)
        model.net(inputs, is_infer)
        if not is_infer:
            model.optimizer().minimize(model._cost)

    modules = [sys.modules[name] for name in set(sys.modules) - earlier_modules]
    metrics = model.get_infer_results() if is_infer else model.get_metrics()
    libraries = [sys.prefix, sys.base_prefix, *packages]
    manifest = {
        "version": MANIFEST_VERSION,
        "files": own_files(folder, modules, libraries),
        "keys": sorted(key for key in keys_read if not key.endswith("_slots")),
        "feeds": [variable.name for variable in inputs],
        "metrics": [[str(name), variable.name] for name, variable in metrics.items()],
        "summaries": summarise(model._infer_results if is_infer else model._metrics),
    }
    for name, contents in (
        ("main", main.desc.serialize_to_string()),
        ("startup", startup.desc.serialize_to_string()),
        ("manifest", json.dumps(manifest).encode()),
    ):
        with open(os.path.join(output, name), "wb") as file:
            file.write(contents)


def run() -> int:
    config_path, phase_name, kind, output = sys.argv[1:]
    warnings.simplefilter("ignore", DeprecationWarning)
    try:
        importlib.import_module("paddlerec.core.model")
    except ImportError as error:
        print(sys.executable, "cannot import PaddleRec 1.8:", error, file=sys.stderr)
        return 1
    try:
        export(config_path, phase_name, kind, output)
    except Exception:
        traceback.print_exc()
        return 1
    return 0


if __name__ == "__main__":
    sys.exit(run())
