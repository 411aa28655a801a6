import gc
from pathlib import Path

import lmdb
import psutil
import pytest
from support.tools import net_of, write

from caffe_nets.data.lmdb_records import Records, write_lmdb
from caffe_nets.engine.memory import cgroups, meters
from caffe_nets.proto import pb


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("mount_root", ["/", "/slurm"])
def test_the_tightest_ancestor_cgroup_sets_the_available_memory(version, mount_root):
    limit_file, usage_file, prefix, membership, file_system = {
        1: ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_", "4:memory", "cgroup cgroup rw,memory"),
        2: ("memory.max", "memory.current", "", "0:", "cgroup2 cgroup2 rw"),
    }[version]
    assert cgroups.get_available_bytes(Path("proc")) is None
    write("proc/cgroup", f"2:cpu:/other\n{membership}:/slurm/job/step/task\n")
    write("proc/mountinfo", f"40 36 0:36 {mount_root} {Path.cwd()}/cgroup\\040fs rw shared:1 - {file_system}\n")
    job = Path("cgroup fs", "slurm/job" if mount_root == "/" else "job")
    for directory, limit, usage in ((job, 1000, 900), (job / "step", 800, 300), (job / "step/task", "max", 300)):
        write(directory / limit_file, f"{limit}\n")
        write(directory / usage_file, f"{usage}\n")
    write(job / "memory.stat", f"{prefix}active_file 50\n{prefix}inactive_file 100\n")
    assert cgroups.get_available_bytes(Path("proc")) == 250


def serialize_datum(byte_count, label=0):
    return pb.Datum(channels=1, height=1, width=byte_count, data=bytes(byte_count), label=label).SerializeToString()


def test_a_mapped_lmdb_is_not_counted_as_used():
    write_lmdb("db", [("image", serialize_datum(100_000))] * 600)
    gc.collect()  # unmaps the databases of earlier tests
    used_before = meters.ResidentMeter().get_used_bytes()
    file_backed_before = psutil.Process().memory_info().shared
    records = Records.open("db")
    meter = meters.ResidentMeter()
    for index in range(len(records)):
        records.labelled_image(index)
    assert psutil.Process().memory_info().shared - file_backed_before > 40e6
    assert meter.get_used_bytes() - used_before < 15e6
    assert meters.ResidentMeter().get_used_bytes() - used_before < 15e6


@pytest.mark.parametrize("user_opens_first", [True, False])
@pytest.mark.parametrize("readonly", [True, False])
def test_lmdb_open_works_beside_a_data_layer(user_opens_first, readonly):
    write_lmdb("db", [("image", serialize_datum(4, label=7))])
    text = 'layer { name: "data" type: "Data" top: "data" top: "label" data_param { source: "db" batch_size: 1 } }'
    net = None if user_opens_first else net_of(text)
    with lmdb.open("db", readonly=readonly, map_size=2**30) as database:
        net = net or net_of(text)
        assert database.stat()["entries"] == 1
        assert net.forward()["label"] == 7
        with pytest.raises(lmdb.Error, match="already open"):
            lmdb.open("db")
    assert net.forward()["label"] == 7


def test_records_are_readable_after_another_handle_grows_the_database():
    write_lmdb("db", [("image", serialize_datum(4, label=7))])
    records = Records.open("db")
    with lmdb.open("db", map_size=2**30) as database, database.begin(write=True) as transaction:
        transaction.put(b"large", bytes(70_000_000))
    assert records.labelled_image(0)[1] == 7
    assert len(Records.open("db")) == 2
