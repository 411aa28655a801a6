"""pycaffe's solver classes."""

from collections.abc import Callable
from typing import ClassVar

from caffe.pycaffe import Net
from caffe_nets.engine import runtime
from caffe_nets.engine import solver as engine
from caffe_nets.files import PathLike
from caffe_nets.log import log
from caffe_nets.proto.text import read_solver


class Solver(engine.Solver):
    net_class = Net
    rule: ClassVar[str | None] = None  # as in pycaffe, a named class overrides the file's type

    def __init__(self, solver_file: PathLike) -> None:
        param = read_solver(solver_file)
        param.type = self.rule or param.type
        super().__init__(param, solver_file)

    def step(self, iterations: int) -> None:
        if runtime.gpu_was_chosen() and self.device.type == "cpu" and self.iter == 0:
            log.warning("This solver runs on the CPU. Call caffe.set_mode_gpu() before building it.")
        super().step(iterations)

    def share_weights(self, other: engine.Solver) -> None:
        """Let the other solver's net use this one's weights."""
        other.net.share_with(self.net)

    def add_callback(self, on_start: Callable[[], None], on_gradients_ready: Callable[[], None]) -> None:
        self.on_start.append(on_start)
        self.on_gradients_ready.append(on_gradients_ready)


class SGDSolver(Solver):
    rule = "SGD"


class NesterovSolver(Solver):
    rule = "Nesterov"


class AdaGradSolver(Solver):
    rule = "AdaGrad"


class RMSPropSolver(Solver):
    rule = "RMSProp"


class AdaDeltaSolver(Solver):
    rule = "AdaDelta"


class AdamSolver(Solver):
    rule = "Adam"


def get_solver(solver_file: PathLike) -> Solver:
    """The solver of the type that the file names."""
    return Solver(solver_file)
