"""Building a solver's nets and plans so that they fit its memory."""

import gc
from collections.abc import Callable

import torch

from caffe_nets.data.membership import EMPTY_MEMBERSHIP, Membership
from caffe_nets.data.readings import shared_readings
from caffe_nets.engine import runtime, solver_nets
from caffe_nets.engine.contract_recorder import attach_membership, detach_membership
from caffe_nets.engine.memory.budget import Budget
from caffe_nets.engine.memory.estimate import Estimate
from caffe_nets.engine.memory.splitting import split_batch
from caffe_nets.engine.net import Net
from caffe_nets.engine.plan import Plan
from caffe_nets.engine.replicas import Replicas
from caffe_nets.engine.testing import judged_blobs
from caffe_nets.engine.update import Updater
from caffe_nets.errors import UserError
from caffe_nets.log import log
from caffe_nets.proto import pb
from caffe_nets.sizes import parse_bytes


class Assembly:
    """With each batch split into `parts`. No pass has run, so no activation has been allocated."""

    def __init__(
        self,
        param: pb.SolverParameter,
        origin: str,
        device: torch.device,
        seed: int = 0,
        parts: int = 1,
        net_class: type[Net] = Net,
        membership: Membership = EMPTY_MEMBERSHIP,
    ) -> None:
        replicas, (train, train_origin) = Replicas(), solver_nets.train_net(param, origin)
        tests = solver_nets.test_nets(param, origin) * replicas.is_first
        split_batch(train, parts)
        attach_membership([*train.layer, *(layer for test, _ in tests for layer in test.layer)], membership)
        self.net = net_class(train, train_origin, device, (seed, 1))
        self.net.context.replica, self.net.context.replicas = replicas.rank, replicas.count
        self.updater = Updater(param, self.net.parameters, device, parts)
        self.test_nets = [net_class(*test, device, (seed, n), self.net) for n, test in enumerate(tests, 2)]
        detach_membership(layer.param for net in (self.net, *self.test_nets) for layer in net.graph.layers)
        self.plan = Plan(self.net.graph, dtype=runtime.training_dtype(param.precision, device))
        self.test_plans = [Plan(net.graph, keep=judged_blobs(net.graph)) for net in self.test_nets]
        self.estimate = Estimate(self.plan, self.test_plans)
        self.refusal = ""  # why it cannot train in the memory that is free
        self.peak = 0.0  # as predicted
        self.has_room_to_inspect = False
        self.spare_passes = 0.0  # the memory that is left over, in training passes


def within_memory(assemble: Callable[[int], Assembly], memory: str, origin: str) -> Assembly:
    """`assemble` takes the number of parts. A stated budget that is too small is refused at once."""
    try:
        stated = parse_bytes(memory) if memory else 0
    except UserError as error:
        raise UserError(f"{origin}: {error}") from None
    with shared_readings():
        built, parts = assemble(1), 1
        budget = Budget(stated, stated=True) if stated else Budget.of_what_is_free(built.estimate)
        while True:
            segments = budget.segments(built.estimate)
            fails, more = Replicas().most([segments is None, segments is None and (budget.parts(built.estimate) or 0)])
            if not more:
                break
            del built
            gc.collect()
            built = assemble(parts := parts * more)
    estimate = built.estimate
    if fails or segments is None:
        built.refusal = f"{origin}: {budget.refusal(estimate)}"
        if stated:
            raise UserError(built.refusal)
        return built
    if parts > 1:
        log.warning(
            f"A batch of {estimate.batch * parts} does not fit {budget}, so it is split, as by iter_size, into "
            f"{parts} of {estimate.batch}. BatchNorm, and any loss that is normalised by its batch, then sees one part "
            "at a time."
        )
    built.peak, built.has_room_to_inspect = estimate.peak(segments), estimate.with_every_blob < budget.size
    built.spare_passes = (budget.size - built.peak) / max(estimate.training(segments), 1)
    log.info(budget.enforce(estimate, segments))
    return built
