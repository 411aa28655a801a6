#!/usr/bin/env python3
"""The same as `caffe-nets checkout`."""

from caffe_nets.cli.main import run

if __name__ == "__main__":
    run("checkout")
