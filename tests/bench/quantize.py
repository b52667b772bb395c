"""Quantizes a model's ONNX file to int8 for one peer, as that peer's manual advises.

Usage: quantize.py PEER MODEL_FOLDER OUTPUT_FOLDER
Like Spanlight's, its activations are calibrated on the inputs that are timed.
"""

import logging
import sys
import warnings
from collections import Counter
from pathlib import Path
from typing import Any

from peers import input_arrays


def for_onnx_runtime(folder: Path, output: Path) -> None:
    """Statically for a convolutional network, and dynamically for a transformer."""
    import onnx
    from onnxruntime import quantization

    source, target = folder / "model.onnx", output / "model.onnx"
    model = onnx.load(source)
    ops = Counter(node.op_type for node in model.graph.node)
    if ops["Conv"] <= ops["MatMul"] + ops["Gemm"]:
        model.graph.ClearField("value_info")  # It would go stale when weights are transposed.
        quantization.quantize_dynamic(model, target, op_types_to_quantize=["MatMul"], per_channel=True)
        return
    feeds = [dict(zip([slot.name for slot in model.graph.input], input_arrays(folder), strict=True))]

    class Reader(quantization.CalibrationDataReader):
        def get_next(self) -> dict[str, Any] | None:
            return feeds.pop() if feeds else None

    unsigned = quantization.QuantType.QUInt8
    quantization.quantize_static(source, target, Reader(), per_channel=True, activation_type=unsigned)


def for_openvino(folder: Path, output: Path) -> None:
    import nncf
    import openvino

    nncf.set_log_level(logging.ERROR)
    model = openvino.Core().read_model(folder / "model.onnx")
    ops = Counter(op.get_type_name() for op in model.get_ops())
    kind = nncf.ModelType.TRANSFORMER if ops["MatMul"] > ops["Convolution"] else None
    feed = dict(zip([slot.any_name for slot in model.inputs], input_arrays(folder), strict=True))
    quantized = nncf.quantize(model, nncf.Dataset([feed]), model_type=kind, subset_size=1)
    openvino.save_model(quantized, output / "model.xml", compress_to_fp16=False)


QUANTIZERS = {"onnxruntime_int8": for_onnx_runtime, "openvino_int8": for_openvino}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    QUANTIZERS[sys.argv[1]](Path(sys.argv[2]), Path(sys.argv[3]))
