"""Usage: rival.py ENGINE PROGRAM PARAMS IN.npz OUT.npz THREADS. One rival engine on one model.

It runs once and writes the outputs. Then each line of its input is a number of seconds to run for,
which it answers with the median time in milliseconds. Every engine computes in float32, and may
specialise for the input's shape. It runs under each Paddle's Python, the oldest of which is 3.7."""

import os
import statistics
import sys
import time
from typing import Any, Callable, Dict, List

import numpy as np

Tensors = Dict[str, np.ndarray]
Run = Callable[[], List[Any]]


def lod_of(feeds: Tensors, name: str) -> List[List[int]]:
    return [feeds[key].tolist() for key in sorted(feeds) if key.startswith(f"{name}.lod")]


def paddle_inference(program: str, params: str, feeds: Tensors, threads: int, engine: str) -> Run:
    import paddle

    old = paddle.__version__ < "2"
    if old:
        from paddle.fluid.core import AnalysisConfig as Config
        from paddle.fluid.core import create_paddle_predictor as create
    else:
        from paddle.inference import Config
        from paddle.inference import create_predictor as create
    config = Config(program, params)
    config.disable_gpu()
    config.disable_glog_info()
    config.switch_use_feed_fetch_ops(False)
    config.set_cpu_math_library_num_threads(threads)
    config.switch_ir_optim(engine != "reference")
    if engine == "onednn":
        config.enable_mkldnn()
    elif hasattr(config, "disable_mkldnn"):
        config.disable_mkldnn()
    predictor = create(config)
    get_input = predictor.get_input_tensor if old else predictor.get_input_handle
    get_output = predictor.get_output_tensor if old else predictor.get_output_handle
    execute = predictor.zero_copy_run if old else predictor.run
    inputs = [
        (get_input(name), feeds[name], lod_of(feeds, name)) for name in predictor.get_input_names()
    ]
    names = predictor.get_output_names()

    def run() -> List[Any]:
        for handle, value, lod in inputs:
            handle.copy_from_cpu(value)
            if lod:
                handle.set_lod(lod)
        execute()
        return [get_output(name).copy_to_cpu() for name in names]

    return run


def onnx_runtime(program: str, feeds: Tensors, threads: int) -> Run:
    import onnx
    import onnxruntime

    model = onnx.load(program)
    for given in model.graph.input:
        for dimension, size in zip(given.type.tensor_type.shape.dim, feeds[given.name].shape):
            dimension.dim_value = size
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    session = onnxruntime.InferenceSession(
        model.SerializeToString(), options, providers=["CPUExecutionProvider"]
    )
    used = {given.name: feeds[given.name] for given in session.get_inputs()}
    return lambda: session.run(None, used)


def open_vino(program: str, feeds: Tensors, threads: int) -> Run:
    import openvino

    core = openvino.Core()
    model = core.read_model(program)
    used = {name: feeds[name] for port in model.inputs for name in port.names if name in feeds}
    model.reshape({name: list(value.shape) for name, value in used.items()})
    settings = {
        "INFERENCE_NUM_THREADS": threads,
        "INFERENCE_PRECISION_HINT": "f32",
        "ENABLE_CPU_PINNING": False,
    }
    request = core.compile_model(
        model, "CPU", {"PERFORMANCE_HINT": "LATENCY", **settings}
    ).create_infer_request()
    return lambda: list(request.infer(used, share_inputs=True, share_outputs=True).values())


def median_ms(run: Run, seconds: float) -> float:
    times: List[float] = []
    end = time.perf_counter() + seconds
    while len(times) < 5 or time.perf_counter() < end:
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return 1000 * statistics.median(times)


def main() -> None:
    engine, program, params, given, result, threads = sys.argv[1:]
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # the engines log to stdout
    feeds = dict(np.load(given))
    if engine == "onnxruntime":
        run = onnx_runtime(program, feeds, int(threads))
    elif engine == "openvino":
        run = open_vino(program, feeds, int(threads))
    else:
        run = paddle_inference(program, params, feeds, int(threads), engine)
    np.savez(result, *run())
    print("ready", file=answers)
    for line in sys.stdin:
        print(median_ms(run, float(line)), file=answers)


if __name__ == "__main__":
    main()
