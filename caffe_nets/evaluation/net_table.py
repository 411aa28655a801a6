"""A net's costs as a table and as a picture."""

from caffe_nets.engine.costs import LayerCost, NetCosts
from caffe_nets.files import PathLike
from caffe_nets.pictures.nets import Row, aligned, draw_rows
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import show

HEADINGS = ("Layer", "Type", "Output", "Parameters", "FLOPs", "Memory")
_TEXT_COLUMNS, _LONGEST_CELL = 3, 48


def _short(number: float, unit: str = "") -> str:
    prefix = next((n for n in range(5) if number < 999.5 * 1000**n), 5)
    return f"{number / 1000**prefix:.3g} {' kMGTP'[prefix].strip()}{unit}".strip() if number else ""


def _kind(param: pb.LayerParameter) -> str:
    """With the size, stride and groups of its window."""
    convolution, pooling = param.convolution_param, param.pooling_param
    kernel: tuple[int, ...]
    stride: tuple[int, ...]
    if param.type == "Pooling":
        name = f"Pooling {pooling.PoolMethod.Name(pooling.pool).lower()}"
        kernel = (pooling.kernel_h or pooling.kernel_size, pooling.kernel_w or pooling.kernel_size)
        stride = pooling.stride_h or pooling.stride, pooling.stride_w or pooling.stride
        return f"{name} global" if pooling.global_pooling else f"{name} {_window(kernel, stride)}"
    if param.HasField("convolution_param"):
        kernel = tuple(convolution.kernel_size) or (convolution.kernel_h, convolution.kernel_w)
        stride = tuple(convolution.stride) or (convolution.stride_h or 1, convolution.stride_w or 1)
        groups = f" g{convolution.group}" * (convolution.group > 1)
        return f"{param.type.replace('onvolution', 'onv')} {_window(kernel * (1 + (len(kernel) == 1)), stride)}{groups}"
    return param.type


def _window(kernel: tuple[int, ...], stride: tuple[int, ...]) -> str:
    steps = stride if len(set(stride)) > 1 else stride[:1]
    return "x".join(map(str, kernel)) + f"/{','.join(map(str, steps))}" * (max(stride) > 1)


def _cells(group: list[LayerCost]) -> list[str]:
    shapes = group[-1].shapes
    cells = [
        group[0].param.name,
        ", ".join(_kind(layer.param) for layer in group),
        "?" if shapes is None else ", ".join(show(shape).replace(" ", "") if shape else "1" for shape in shapes),
        f"{count:,}" if (count := sum(layer.parameters for layer in group)) else "",
        _short(2 * sum(layer.multiply_adds for layer in group)),
        _short(sum(layer.memory for layer in group), "B"),
    ]
    plain = ("".join(c if c.isprintable() else "?" for c in cell) for cell in cells)
    return [cell if len(cell) <= _LONGEST_CELL else f"{cell[: _LONGEST_CELL - 3]}..." for cell in plain]


def _totals(costs: NetCosts) -> list[str]:
    total = costs.result
    return [
        f"{'' if total['complete'] else 'At least '}{total['parameters']:,} parameters"
        f" ({_short(total['weight_bytes'], 'B') or '0 B'}), {_short(total['flops'], 'FLOPs') or '0 FLOPs'}"
        f" ({_short(total['multiply_adds']) or 0} multiply-adds)",
        f"Blobs: {_short(total['blob_bytes'], 'B') or '0 B'} if all are kept, as in Caffe;"
        f" {_short(total['peak_blob_bytes'], 'B') or '0 B'} at once if each is freed after use",
    ]


def as_text(costs: NetCosts) -> str:
    lines = aligned([list(HEADINGS), *(_cells([layer]) for layer in costs.layers)], _TEXT_COLUMNS)
    return "\n".join([*map(str.rstrip, lines), "", *_totals(costs)])


def draw(costs: NetCosts, path: PathLike) -> None:
    """A layer that works in place on the row above it joins that row."""
    groups: list[list[LayerCost]] = []
    sources: list[list[int]] = []
    writer: dict[str, int] = {}
    for layer in costs.layers:
        read = sorted({writer[name] for name in layer.param.bottom})
        if read == [len(groups) - 1] and layer.param.top == layer.param.bottom:
            groups[-1].append(layer)
        else:
            groups.append([layer])
            sources.append(read)
        writer |= dict.fromkeys(layer.param.top, len(groups) - 1)
    work = [sum(layer.multiply_adds for layer in group) for group in groups]
    most = max(work) or 1
    rows = [Row(_cells(g), read, g[0].param.type, own / most) for g, read, own in zip(groups, sources, work)]
    title = ": ".join(filter(None, ["".join(filter(str.isprintable, costs.name))[:_LONGEST_CELL], _totals(costs)[0]]))
    draw_rows(path, title, HEADINGS, rows, _TEXT_COLUMNS)
