"""Every Caffe 1.0 layer in the registry, against BVLC Caffe: tops, gradients and updated statistics."""

import zlib

import numpy as np
import pytest
from support import probes
from support.file_cases import FILE_CASES
from support.layer_cases import CASES, Draw
from support.tools import write

from caffe_nets.layers import registry
from caffe_nets.proto import catalog

STOCK = sorted(registry.keys() & catalog.CAFFE_1_0 - {"WindowData"})


def test_the_catalog_is_bvlc_caffes_and_all_of_it_is_registered(bvlc):
    write("list_types.py", "import caffe\nresults = {'types': list(caffe.layer_type_list())}")
    assert set(bvlc.call(probes.script, "list_types.py")["types"]) == catalog.CAFFE_1_0
    assert set(registry) == catalog.known_types


@pytest.mark.parametrize("seeds", [range(8), pytest.param(range(8, 60), marks=pytest.mark.slow)], ids=["few", "many"])
@pytest.mark.parametrize("layer_type", STOCK)
def test_layer_matches(bvlc, layer_type, seeds, tmp_path, monkeypatch):
    assert layer_type in CASES | FILE_CASES, f"{layer_type} needs a case in support/layer_cases.py"
    for seed in seeds:
        print("seed", seed)
        draw = Draw([seed, zlib.crc32(layer_type.encode())])
        if layer_type in FILE_CASES:
            (folder := tmp_path / str(seed)).mkdir()
            monkeypatch.chdir(folder)
            FILE_CASES[layer_type](bvlc, draw)
            continue
        case = CASES[layer_type](draw)
        net, arrays = case.net(layer_type)
        np.savez("inputs.npz", **arrays)
        phase = seed % 2 if case.phase is None else case.phase
        print(net)
        bvlc.compare(probes.differentiate, write("net.prototxt", net), phase, "inputs.npz")
