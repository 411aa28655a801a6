"""Reading and writing prototxt files."""

import io
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from google.protobuf import text_format
from google.protobuf.message import Message

from caffe_nets.errors import UserError, nearest
from caffe_nets.files import PathLike, read_text
from caffe_nets.limits import MAX_PROTOTXT_BYTES
from caffe_nets.proto import catalog, pb
from caffe_nets.proto.upgrade import V0_MESSAGE, upgrade_net, upgrade_solver

_LINE_WIDTH = 110


def parse[M: Message](text: str, message: M, origin: PathLike) -> M:
    try:
        return text_format.Parse(text, message)
    except text_format.ParseError as error:
        line = error.GetLine() or text.count("\n") + 1
        raise UserError(f"{origin}:{line}: {_explain(str(error), message)}") from None


def _explain(problem: str, root: Message) -> str:
    pool = pb.DESCRIPTOR.pool
    if found := re.search(r'Message type "caffe\.(\S+)" has no field named "(\w*)"', problem):
        owner, name = found.groups()
        if owner == "V0LayerParameter":
            return V0_MESSAGE
        if owner == root.DESCRIPTOR.name:
            for kind, other in (("net", pb.NetParameter), ("solver", pb.SolverParameter)):
                if name in other.DESCRIPTOR.fields_by_name:
                    return f"unknown field '{name}' in {owner}. This looks like a {kind} file."
        known = pool.FindMessageTypeByName(f"caffe.{owner}").fields_by_name
        return f"unknown field '{name}' in {owner}. {nearest(name, known)}"
    if found := re.search(r'Enum type "(\S+)" has no value named (\w+)', problem):
        values = pool.FindEnumTypeByName(found[1]).values_by_name
        return f"unknown value {found[2]} of {found[1].removeprefix('caffe.')}. {nearest(found[2], values)}"
    if found := re.search(r'"caffe\.(\S+)" should not have multiple "(\w+)"', problem):
        return f"field '{found[2]}' is given twice, but {found[1]} takes one. Is the file from another fork?"
    # The parser quotes the whole line, which can be the whole file.
    problem = re.sub(r"^\d+:\d+ : ('.*': )?", "", problem, flags=re.DOTALL)
    return problem[:300]


def read[M: Message](path: PathLike, message: M) -> M:
    """Comments may be in any encoding, as Caffe allows."""
    text = _read(path)
    if "\0" in text:
        raise UserError(f"{path} is not a prototxt: it is binary, or text saved as UTF-16 and not as UTF-8.")
    parse(text, message, path)
    if "\ufffd" in text and "\ufffd" in to_text(message):
        raise UserError(f"{path} has a name that is not UTF-8. Save the file as UTF-8.")
    return message


def _read(path: PathLike) -> str:
    return read_text(path, MAX_PROTOTXT_BYTES, errors="replace")


def read_net(path: PathLike, phase: int | None = None, level: int = 0, stages: Sequence[str] = ()) -> pb.NetParameter:
    """A net in today's syntax, whatever the file's; given a phase, with its state set as Caffe sets it."""
    net = upgrade_net(read(path, pb.NetParameter()), str(path))
    if phase is not None:
        net.state.MergeFrom(pb.NetState(phase=pb.Phase.Name(phase), level=level, stage=stages))
    return net


def read_solver(path: PathLike) -> pb.SolverParameter:
    return upgrade_solver(read(path, pb.SolverParameter()), str(path))


def locate_unknown_type(path: PathLike, layer_type: str) -> str:
    """The message for an unknown layer type, with the line of the file that names it."""
    pattern = re.compile(rf"""type\s*:\s*["']{re.escape(layer_type)}["']""")
    lines = enumerate(_read(path).split("\n"), 1)
    number = next((f":{number}" for number, line in lines if pattern.search(line.partition("#")[0])), "")
    return f"{path}{number}: {catalog.unknown_type(layer_type)}"


def to_text(message: Message) -> str:
    """The message as people write it: small blocks on one line, and floats at their shortest."""
    return "".join(f"{line}\n" for line in _lines(message, depth=0))


def _lines(message: Message, depth: int) -> list[str]:
    lines = []
    for field, content in message.ListFields():
        for value in content if field.is_repeated else [content]:
            if field.message_type is None:
                lines.append(f"{field.name}: {_scalar(field, value)}")
                continue
            inner = _lines(value, depth + 1)
            short = " ".join([field.name, "{", *(line.strip() for line in inner), "}"])
            if field.name != "layer" and 2 * depth + len(short) <= _LINE_WIDTH:
                lines.append(short)
            else:
                lines += [f"{field.name} {{", *(f"  {line}" for line in inner), "}"]
    return lines


def _scalar(field: Any, value: Any) -> str:
    if field.type == field.TYPE_FLOAT:
        return str(np.float32(value)).removesuffix(".0")
    written = io.StringIO()
    text_format.PrintFieldValue(field, value, written, as_utf8=True)
    return written.getvalue()
