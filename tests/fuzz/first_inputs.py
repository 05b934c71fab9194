"""The first inputs of each harness. None is stored: the generator, onnx and NumPy make them at run time."""

import io
import struct
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import onnx

TESTS = Path(__file__).resolve().parents[1]
sys.path.append(str(TESTS))

Seeds = Iterator[bytes]

LARGE_CASE = b"""version: 1
main {
  operands { lifetime: INPUT type: "float32" shape: [3, 5] dim_names: ["", "stretched:4000"]
             buffer { seeded { seed: 1 } } }
  operands { lifetime: OUTPUT }
  operations { op: "Softmax" inputs: [0] outputs: [1] }
  inputs: [0]
  outputs: [1]
}
opset: 18
"""

FUNCTIONS = """<ir_version: 8, opset_import: ["": 18, "local": 1]>
g (float[n] a, bool c) => (float[n] y) { y = local.outer<slope = 0.5>(a, c) }
<domain: "local", opset_import: ["": 18, "local": 1]>
outer <slope> (x, c) => (y) {
  y = If(c) <then_branch = t () => (float[n] p) { p = local.inner<alpha: float = @slope>(x) },
             else_branch = e () => (float[n] q) { q = Neg(x) }>
}
<domain: "local", opset_import: ["": 18]>
inner <alpha: float = 0.1> (x) => (y) { y = LeakyRelu<alpha: float = @alpha>(x) }
"""

OLD_NODES = {
    6: ["Add<broadcast = 1, axis = 1>(x, s)", "PRelu(x, s)", "Pad<pads = [0, 0, 1, 1, 0, 0, 1, 1]>(x)"],
    8: ["Upsample<scales = [1.0, 1.0, 2.0, 2.0]>(x)", "Max(x, x)", "BatchNormalization(x, s, s, s, s)"],
    9: ["Upsample(x, s)", "Slice<starts = [0], ends = [1]>(x)", "Scatter(x, i, x)", "TopK<k = 1>(x)"],
    10: ["Resize(x, s)", "Clip<min = 0.0>(x)", "Dropout<ratio = 0.5>(x)", "Split<split = [1]>(x)"],
    12: [
        "Softmax<axis = 1>(x)",
        "Hardmax<axis = -1>(x)",
        "Squeeze<axes = [0]>(x)",
        "ReduceSum<axes = [1]>(x)",
    ],
}


def contents(paths: Iterator[Path]) -> Seeds:
    return (path.read_bytes() for path in sorted(paths))


def generated(folder: Path, programs: Path, extension: str) -> Seeds:
    subprocess.run([programs / "write_cases", folder, extension], check=True)
    return contents(folder.iterdir())


def stored_case(folder: Path, programs: Path) -> Seeds:
    yield LARGE_CASE
    yield from generated(folder, programs, ".binpb")
    yield from contents(TESTS.glob("graph/samples/*"))
    yield from contents(TESTS.parent.glob("docs/found/*/*.txtpb"))


def with_data_set(folder: Path) -> onnx.ModelProto:
    """As onnx_model.cpp takes it."""
    model = onnx.load(folder / "model.onnx")
    run = model.training_info.add()
    for role, holder in (("input", run.initialization), ("output", run.algorithm)):
        for data in contents(folder.glob(f"test_data_set_0/{role}_*.pb")):
            holder.initializer.add().MergeFromString(data)
    return model


def with_other_weights() -> onnx.ModelProto:
    model = onnx.parser.parse_model(
        '<opset_import: ["": 18]> g () => (float[4] y) { y = Add(outside, sparse) }'
    )
    outside = model.graph.initializer.add(name="outside", data_type=1, dims=[4], data_location="EXTERNAL")
    for key, value in (("location", "weights"), ("offset", "16"), ("length", "16")):
        outside.external_data.add(key=key, value=value)
    values = onnx.numpy_helper.from_array(np.float32([1, 2]), "sparse")
    indices = onnx.numpy_helper.from_array(np.int64([0, 3]))
    model.graph.sparse_initializer.add(values=values, indices=indices, dims=[4])
    return model


def old_model(opset: int, node: str) -> onnx.ModelProto:
    outputs = "y, z" if node.startswith("TopK") else "y"
    return onnx.parser.parse_model(
        f'<ir_version: 4, opset_import: ["": {opset}]>'
        "g (float[1,4,2,2] x, int64[1,4,2,2] i) => (float[?,?,?,?] y)"
        f"<float[4] s = {{1, 1, 2, 2}}> {{ {outputs} = {node} }}"
    )


def onnx_model(folder: Path, programs: Path) -> Seeds:
    yield from generated(folder, programs, ".onnx")
    models = [onnx.parser.parse_model(FUNCTIONS), with_other_weights()]
    models += [old_model(opset, node) for opset, nodes in OLD_NODES.items() for node in nodes]
    for path in sorted(Path(onnx.__file__).parent.glob("backend/test/data/*/*/model.onnx")):
        # Sequences are no tensors, and the long expansions of functions bring no new operator.
        if not any(word in path.parent.name for word in ("seq", "opt", "expanded")):
            models.append(with_data_set(path.parent))
    yield from (model.SerializeToString() for model in models)


def nnapi_message(folder: Path, programs: Path) -> Seeds:
    from nnapi_messages import output, single, tensor, text
    from test_nnapi import BOOL8, INT32, MEANINGS, UINT8

    image, row = tensor(1, 4, 4, 2), tensor(4)
    boxes = (image, tensor(2, 4), tensor(2, **INT32), 2, 2, 1.0, 1.0)
    pair = tensor(2, **INT32, lifetime="CONSTANT_COPY")
    messages = [message for message, _ in MEANINGS.values()] + [
        single("ABS", row),
        single("ARGMAX", image, 1, result=output(**INT32)),
        single("AVERAGE_POOL_2D", image, 1, 0, 1, 0, 1, 1, 2, 2, 0, False),
        single("BATCH_MATMUL", tensor(2, 3), tensor(2, 3), False, True),
        single("BATCH_TO_SPACE_ND", tensor(4, 1, 1, 1), pair, result=output(1, 2, 2, 1)),
        single("CONCATENATION", row, row, 0),
        single("ELU", row, 0.5),
        single("EMBEDDING_LOOKUP", tensor(3, **INT32), tensor(4, 2)),
        single("EXPAND_DIMS", row, 0),
        single("FILL", pair, 1.5, result=output(2, 3)),
        single("FULLY_CONNECTED", tensor(2, 3), tensor(4, 3), row, 1),
        single("GATHER", image, 1, tensor(3, **INT32)),
        single("GROUPED_CONV_2D", image, tensor(4, 2, 2, 1), row, 1, 1, 1, 2, 0, False),
        single("INSTANCE_NORMALIZATION", image, 1.0, 0.5, 0.001, False),
        single("L2_NORMALIZATION", image, -1),
        single("PACK", 0, row, row),
        single("PRELU", row, tensor(2, 4)),
        single("QUANTIZE", row, result=output(**UINT8)),
        single("REDUCE_SUM", image, [1], True),
        single("RESHAPE", image, [-1]),
        single("RESIZE_BILINEAR", image, 3, 5, False, True, False),
        single("REVERSE", row, [0]),
        single("ROI_ALIGN", *boxes, 2, 2, False),
        single("ROI_POOLING", *boxes, False),
        single("SELECT", tensor(4, **BOOL8), row, row),
        single("SLICE", row, [1], [2]),
        single("SPLIT", row, 0, 1),
        single("TILE", tensor(1, 2), pair, result=output(2, 4)),
        single(
            "UNIDIRECTIONAL_SEQUENCE_RNN",
            tensor(2, 2, 3),
            tensor(4, 3),
            tensor(4, 4),
            row,
            tensor(2, 4),
            1,
            0,
        ),
    ]
    return (text(message).encode() for message in messages)


def numpy_file(folder: Path, programs: Path) -> Seeds:
    values = np.arange(6).reshape(2, 3)
    arrays = [values.astype(code) for code in ("<f4", ">f8", "f2", "i1", ">u2", "?", "c8")]
    arrays += [np.asfortranarray(values), np.zeros(3, "V2"), np.zeros(3, "V1"), np.zeros((0, 2)), np.array(1)]
    for index, array in enumerate(arrays):
        np.lib.format.write_array(file := io.BytesIO(), array, version=(1 + index % 3, 0))
        yield file.getvalue()
    for save in (np.savez, np.savez_compressed):
        save(file := io.BytesIO(), a=arrays[0], b=np.zeros(3, "V1"), y=arrays[0])
        yield file.getvalue()
        save(file := io.BytesIO(), arrays[0], arrays[3], output_0=arrays[1])
        yield file.getvalue()


def wire(*items: "int | bytes") -> bytes:
    """Words and padded blocks."""
    return b"".join(
        struct.pack("Q", item) if isinstance(item, int) else wire(len(item)) + item + bytes(-len(item) % 8)
        for item in items
    )


def worker_reply(folder: Path, programs: Path) -> Seeds:
    end = (5, 0, b"", 1000, 4096)
    outputs = (4, 1, 1, struct.pack("2q", 1, 3), bytes(12))
    yield wire(
        0,
        1,
        b"name",
        b"1.0",
        b"lib.so",
        1,
        b"on",
        1,
        b"pass",
        0,
        2,
        3,
        1,
        0,
        b"why",
        0,
        b"Add",
        2,
        1,
        1,
        b"",
        *end,
    )
    yield wire(2, 2, 3, 1, *outputs, *outputs, *end)
    yield wire(1, 6, b"source", 5, 2, b"refused", 0, 0)
    report = (
        b"==1==ERROR: AddressSanitizer: SEGV\n    #0 0x7f12 in f(int) /a/b.cpp:7\n"
        b"    #1 0x7f34  (/a/lib.so+0x34) (BuildId: 12)\n    #2 0x1 in opsieve::host::run() c.cpp\n\n"
        b'Current thread 0x1:\n  File "/a/b.py", line 7 in run\n  File "opsieve_python.py", line 1 in f\n\n'
    )
    # FuzzedDataProvider takes numbers from the end.
    yield wire(4) + report + bytes(10)
    yield wire(4) + b"real.so\\ " + report + struct.pack("<QBIIH", 0x12000, 1, 1, 11, 0)


def launch_block(folder: Path, programs: Path) -> Seeds:
    return contents(TESTS.glob("fuzz/seeds/launch_block/*"))
