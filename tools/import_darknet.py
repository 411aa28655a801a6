#!/usr/bin/env python3
"""The same as `caffe-nets import-darknet`."""

from caffe_nets.cli.main import run

if __name__ == "__main__":
    run("import-darknet")
