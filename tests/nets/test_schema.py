import subprocess
import sys
from pathlib import Path

import pytest
from google.protobuf import descriptor_pb2
from support import probes
from support.tools import REPOSITORY, write

from caffe_nets.errors import UserError
from caffe_nets.proto import pb, text

DESCRIBE = """
from caffe.proto import caffe_pb2
from google.protobuf import descriptor_pb2
import struct
facts = []
for message in descriptor_pb2.FileDescriptorProto.FromString(caffe_pb2.DESCRIPTOR.serialized_pb).message_type:
    for f in message.field:
        default = struct.pack("f", float(f.default_value or 0)) if f.type == f.TYPE_FLOAT else f.default_value
        facts.append(str((message.name, f.name, f.number, f.label, f.type, f.type_name, default, f.options.packed)))
    facts += [str((message.name, e.name, v.name, v.number)) for e in message.enum_type for v in e.value]
results = {"facts": [fact for fact in facts if not fact.startswith("('V0")]}
"""


def test_every_field_of_caffe_1_0_is_here_unchanged(bvlc):
    theirs = bvlc.call(probes.script, write("describe.py", DESCRIBE))["facts"]
    assert len(theirs) > 450
    assert set(theirs) <= set(probes.script("describe.py")["facts"])


def test_the_generated_module_is_that_of_the_schema():
    words = [f"-I{REPOSITORY}", "--descriptor_set_out=schema", REPOSITORY / "caffe_nets/proto/caffe.proto"]
    subprocess.run([sys.executable, "-m", "grpc_tools.protoc", *words], check=True)
    [fresh] = descriptor_pb2.FileDescriptorSet.FromString(Path("schema").read_bytes()).file
    for message in [*fresh.message_type, *(inner for outer in fresh.message_type for inner in outer.nested_type)]:
        for field in message.field:
            field.ClearField("json_name")
    assert fresh == descriptor_pb2.FileDescriptorProto.FromString(pb.DESCRIPTOR.serialized_pb), "run `make proto`"


def test_comments_may_be_in_any_encoding():
    Path("net").write_bytes('# 卷积层\nname: "a"'.encode("gbk"))
    assert text.read_net("net").name == "a"


def test_a_prototxt_as_windows_saves_it():
    Path("net").write_bytes('\ufeff# é\r\nname: "é"\r\nlayer { relu_param { negative_slope: .5f } }\r\n'.encode())
    assert text.read_net("net") == pb.NetParameter(name="é", layer=[{"relu_param": {"negative_slope": 0.5}}])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'layers { layer { name: "old" } }', "net:1: .*V0"),
        (b"\nlayer {" * 100_000, "net:3: "),
        (b"layer {\n", "net:"),
        ("name: 'a'".encode("utf-16"), "UTF-16"),
        (b"name: '\xe9'", "not UTF-8"),
        (b" " * (text.MAX_PROTOTXT_BYTES + 1), "over the limit"),
    ],
    ids=["v0", "nested", "unclosed", "utf-16", "latin-1 name", "huge"],
)
def test_unreadable_prototxts(content, message):
    Path("net").write_bytes(content)
    with pytest.raises(UserError, match=message):
        text.read_net("net")
