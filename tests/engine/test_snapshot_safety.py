"""The prefix lock, the snapshot after a data error, and snapshots over protobuf's size limit."""

import subprocess
import sys
from pathlib import Path

import pytest
from support.solvers import assert_identical, small_solver, weights_of

import caffe
from caffe_nets import api, limits
from caffe_nets.errors import UserError
from caffe_nets.proto import pb
from caffe_nets.proto.blobs import write_net


def test_a_second_run_of_a_live_prefix_is_refused_and_moves_nothing():
    solver_file = small_solver("max_iter: 4 snapshot: 1 archive_earlier_run: true")
    first = caffe.get_solver(solver_file)

    def start_other_runs():
        for start in (lambda: api.train(solver_file), second.solve, second.snapshot, lambda: second.step(1)):
            with pytest.raises(UserError, match="Another training run is using snapshot_prefix 'run'"):
                start()

    second = caffe.get_solver(solver_file)
    first.on_iteration_end.append(start_other_runs)
    first.solve()
    assert len(list(Path().glob("run_iter_*"))) == 8
    assert not [*Path().glob("earlier_*"), *Path().glob(".*lock")]
    second.solve()


def test_the_lock_of_a_killed_process_does_not_block():
    script = "import fcntl; fcntl.flock(file := open('.run_lock', 'w'), fcntl.LOCK_EX); print(flush=True); input()"
    solver_file = small_solver("max_iter: 1")
    with subprocess.Popen([sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        holder.stdout.readline()
        with pytest.raises(UserError, match="Another training run"):
            api.train(solver_file)
        holder.kill()
    api.train(solver_file)


@pytest.mark.parametrize(("net_index", "failing_pass", "saved_iteration"), [(0, 5, 5), (1, 3, 4)])
def test_a_data_error_saves_a_snapshot_that_resumes_exactly(net_index, failing_pass, saved_iteration):
    solver_file = small_solver("max_iter: 9 momentum: 0.9 random_seed: 1 test_iter: 2 test_interval: 4")
    expected = caffe.get_solver(solver_file)
    expected.step(9)
    solver = caffe.get_solver(solver_file)
    layer = solver.nets[net_index].graph.layers[0]
    read_batch = layer.forward

    def fail_at_pass():
        if layer.passes == failing_pass:
            raise UserError("the data is unreadable")
        return read_batch()

    layer.forward = fail_at_pass
    with pytest.raises(UserError, match="the data is unreadable"):
        solver.solve()
    resumed = caffe.get_solver(solver_file)
    resumed.solve(f"run_iter_{saved_iteration}.solverstate")
    assert_identical(weights_of(resumed.net), weights_of(expected.net))
    assert resumed.test_nets[0].graph.layers[0].passes == expected.test_nets[0].graph.layers[0].passes


def test_a_snapshot_over_the_size_limit_is_written_as_hdf5(monkeypatch, logged):
    solver_file = small_solver('max_iter: 2 type: "Adam"')
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1000)  # above the weights' size, and below that of Adam's history
    weights = api.train(solver_file)
    assert weights == Path("run_iter_2.caffemodel.h5")
    assert any("written as HDF5" in message for message in logged)
    caffe.get_solver(solver_file).restore("run_iter_2.solverstate.h5")


def test_a_caffemodel_over_the_size_limit_is_not_written(monkeypatch):
    net = caffe.get_solver(small_solver()).net
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 100)
    with pytest.raises(UserError, match="could not be read back"):
        net.save("large.caffemodel")
    with pytest.raises(UserError, match="could not be read back"):
        write_net("large.caffemodel", "net", [pb.LayerParameter(name="x" * 200)])
    assert not list(Path().glob("*large*"))


def test_an_hdf5_snapshot_over_2_gib_is_read():
    solver = caffe.get_solver(small_solver("snapshot_format: HDF5"))
    solver.snapshot()
    for path in solver.snapshots.paths(0):
        with Path(path).open("rb+") as file:
            file.truncate(2**31 + 1)  # sparse
    solver.restore(solver.last_snapshot)
