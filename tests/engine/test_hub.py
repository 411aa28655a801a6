"""hf:// URLs, against a mock hub on the loopback interface."""

import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from support.tools import command, input_layer, net_of

from caffe_nets.engine.hub import parse_hub_url
from caffe_nets.errors import UserError

ERROR_CODES = {"absent": "RepoNotFound", "gated": "GatedRepo", "v9": "RevisionNotFound", "other.h5": "EntryNotFound"}
SCRIPT = """
import sys, caffe
net = caffe.Net("net.prototxt", caffe.TEST)
for url in sys.argv[1:]:
    try:
        net.copy_from(url)
        print(net.params["fc"][0].data.sum())
    except RuntimeError as error:
        print(error)
"""


class MockHub(BaseHTTPRequestHandler):
    def do_HEAD(self):
        if self.path == "/owner/model/resolve/v2/nets/a.caffemodel":
            self.send_response(200)
            self.send_header("ETag", '"1"')
            self.send_header("X-Repo-Commit", "a" * 40)
            self.send_header("Content-Length", str(Path("a.caffemodel").stat().st_size))
        else:
            self.send_response(404)
            self.send_header(
                "X-Error-Code", next((ERROR_CODES[p] for p in self.path.split("/") if p in ERROR_CODES), "")
            )
        self.end_headers()

    def do_GET(self):
        self.do_HEAD()
        self.wfile.write(Path("a.caffemodel").read_bytes())


def test_urls_are_parsed():
    assert parse_hub_url("hf://a/b") == ("a/b", None, "model.safetensors")
    assert parse_hub_url("hf://a/b@refs/pr/3/c/d.h5") == ("a/b", "refs/pr/3", "c/d.h5")
    with pytest.raises(UserError, match="OWNER/MODEL"):
        parse_hub_url("hf://a")


def test_a_revision_and_file_load_and_each_failure_is_named():
    net = net_of(
        input_layer(data=(1, 2))
        + 'layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 1 } }'
    )
    net.params["fc"][0].data[...] = 21
    net.save("a.caffemodel")
    expected = {
        "hf://owner/model@v2/nets/a.caffemodel": "42.0",
        "hf://owner/absent": "owner/absent does not exist",
        "hf://owner/gated": "is gated",
        "hf://owner/model@v9": "no revision 'v9'",
        "hf://owner/model/other.h5": "no file 'other.h5'",
    }
    with HTTPServer(("127.0.0.1", 0), MockHub) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        environment = {key: value for key, value in os.environ.items() if not key.startswith(("HF_", "HUGGING"))}
        environment |= {
            "HF_ENDPOINT": f"http://127.0.0.1:{server.server_port}",
            "HF_HOME": "cache",
            "HF_HUB_ETAG_TIMEOUT": "1500000000",
            "no_proxy": "127.0.0.1",
            "HF_HUB_DISABLE_TELEMETRY": "1",
        }
        try:
            lines = command("python", "-c", SCRIPT, *expected, env=environment).stdout.splitlines()
        finally:
            server.shutdown()
    for line, fragment in zip(lines, expected.values(), strict=True):
        assert fragment in line
