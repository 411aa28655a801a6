#!/usr/bin/env python3
"""The same as `caffe-nets check-data`."""

from caffe_nets.cli.main import run

if __name__ == "__main__":
    run("check-data")
