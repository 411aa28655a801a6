"""Which nets a solver file describes, and in which states."""

from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.proto.text import read_net
from caffe_nets.proto.upgrade import upgrade_net

Described = tuple[pb.NetParameter, str]  # with its origin


def _in_state(source: str | pb.NetParameter, phase: str, extra: pb.NetState, origin: str) -> Described:
    net, origin = (read_net(source), source) if isinstance(source, str) else (upgrade_net(source, origin), origin)
    state = pb.NetState(phase=phase)
    state.MergeFrom(net.state)
    state.MergeFrom(extra)
    net.state.CopyFrom(state)
    return net, origin


def _given(solver: pb.SolverParameter, *fields: str) -> list:
    return [getattr(solver, field) for field in fields if solver.HasField(field)]


def train_net(solver: pb.SolverParameter, origin: str) -> Described:
    sources = _given(solver, "net", "net_param", "train_net", "train_net_param")
    if len(sources) != 1:
        raise UserError(f"{origin}: give exactly one of net, net_param, train_net and train_net_param.")
    return _in_state(sources[0], "TRAIN", solver.train_state, origin)


def test_nets(solver: pb.SolverParameter, origin: str) -> list[Described]:
    sources: list[str | pb.NetParameter] = [*solver.test_net_param, *solver.test_net]
    if solver.test_whole_set and solver.test_iter:
        raise UserError(f"{origin}: give test_iter or test_whole_set, not both.")
    count = max(len(sources), 1) if solver.test_whole_set else len(solver.test_iter)
    sources += _given(solver, "net", "net_param") * (count - len(sources))
    if len(sources) != count:
        raise UserError(f"{origin}: give one test_iter per test net; there are {count} and {len(sources)}.")
    if len(solver.test_state) not in (0, count):
        raise UserError(f"{origin}: give one test_state per test net, or none.")
    if count and solver.test_interval <= 0:
        raise UserError(f"{origin}: a test net needs a test_interval above 0.")
    states = solver.test_state or [pb.NetState()] * count
    return [_in_state(source, "TEST", state, origin) for source, state in zip(sources, states)]
