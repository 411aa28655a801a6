"""Started by the plug-in, which passes all that is written here on to Caffe's log."""

import logging

from caffe_nets.bridge.channel import Channel
from caffe_nets.exits import reporting_errors
from caffe_nets.log import log


def main() -> None:
    channel = Channel()
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("%(levelname)s %(message)s"))
    log.handlers[:] = [handler]
    from caffe_nets.bridge.host import Host
    from caffe_nets.bridge.run import find_caffe_run

    run = find_caffe_run()
    if run and run.writes_snapshots:
        with run.snapshots.lock_prefix():
            Host(channel, run).serve()
    else:
        Host(channel).serve()


reporting_errors(main)
