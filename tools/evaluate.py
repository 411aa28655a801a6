#!/usr/bin/env python3
"""The same as `caffe-nets evaluate`."""

from caffe_nets.cli.main import run

if __name__ == "__main__":
    run("evaluate")
