"""`--target bvlc`: a generated net's files as BVLC Caffe needs them."""

import shlex
import shutil
from pathlib import Path
from typing import Any

from caffe_nets.bridge.dialect import rewrite_net, rewrite_solver, starting_net
from caffe_nets.bridge.run import get_backup_directory
from caffe_nets.engine.snapshots import Snapshots
from caffe_nets.files import atomic, is_file
from caffe_nets.outputs import atomic_output, register_legacy_outputs
from caffe_nets.project import NetFiles, read_options
from caffe_nets.proto import pb

_LIBRARY = Path(__file__).parents[2] / "build/libcaffe_nets_layers.so"


def retarget(files: NetFiles, messages: dict[Path, Any], data_is_there: bool, force: bool = False) -> list[str]:
    """Rewrite the prototxts in `messages`, and write the weights that the solver can no longer name. Returns notes."""
    solver, train, test = (messages[path] for path in (files.solver, files.train, files.test))
    test_state = pb.NetParameter(layer=test.layer, state={"phase": pb.TEST})
    messages[files.solver], limits = rewrite_solver(solver, test_state if data_is_there else None)
    for number, path in enumerate((files.train, files.test), 1):
        messages[path] = rewrite_net(messages[path], (solver.random_seed, number))
    image = tuple(messages[files.deploy].layer[0].input_param.shape[0].dim)
    if not force and is_file(files.description) and read_options(files.description).get("target") == "bvlc":
        register_legacy_outputs([files.initial_weights])
    with atomic_output(files.initial_weights, force) as temporary_path:
        starting_net(solver, train, image).save(temporary_path)
    return [f"What BVLC Caffe 1.0 does differently: {'; '.join(limits)}.", *_keep_earlier_run(Snapshots(solver))]


def _keep_earlier_run(snapshots: Snapshots) -> list[str]:
    """Create the snapshot directory, and copy its snapshots: the helper protects them only under `caffe train`."""
    snapshots.prepare()
    if not (earlier := sorted(snapshots.existing())):
        return []
    folder = get_backup_directory(snapshots)
    for path in earlier:
        with atomic(folder / path.name) as scratch:
            shutil.copyfile(path, scratch)
    return [f"The snapshots in {snapshots.folder} are copied to {folder}."]


def train_command(files: NetFiles) -> str:
    """With the paths of the plug-in and of Caffe as they were built, if they were, in this checkout."""
    library, cache, prefix = "BUILD/libcaffe_nets_layers.so", _LIBRARY.with_name("CMakeCache.txt"), "PREFIX/bin/caffe"
    if _LIBRARY.exists() and cache.exists():
        lines = cache.read_text(errors="replace").splitlines()
        library = str(_LIBRARY)
        prefix = next((line.partition("=")[2] for line in lines if line.startswith("CAFFE_PROGRAM:INTERNAL=/")), prefix)
    words = [prefix, "train", "-solver", str(files.solver), "-weights", str(files.initial_weights)]
    return f"LD_PRELOAD={shlex.quote(library)} {shlex.join(words)}"
