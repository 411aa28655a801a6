"""Building an earlier commit from the git history, and caching the files that it writes."""

import fcntl
import hashlib
import io
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
import tomllib
from importlib.metadata import version
from pathlib import Path

from support import release_probes
from support.tools import REPOSITORY


def run_program(*arguments, **options):
    process = subprocess.run(list(map(str, arguments)), capture_output=True, **options)
    assert process.returncode == 0, process.stderr.decode(errors="replace")[-3000:]
    return process.stdout


class Release:
    """An earlier commit. It is installed in its own environment, which borrows the libraries of the current one."""

    def __init__(self, commit):
        self.commit = commit
        self.directory = REPOSITORY / ".cache/releases" / commit
        self.environment_directory = self.directory / "environment"
        self.output_directory = self.directory / "output"

    def is_in_history(self):
        command = ["git", "-C", REPOSITORY, "cat-file", "-e", f"{self.commit}^{{commit}}"]
        return bool(shutil.which("git")) and subprocess.run(command, capture_output=True).returncode == 0

    def read_file(self, path):
        return run_program("git", "-C", REPOSITORY, "show", f"{self.commit}:{path}").decode()

    def write_projects(self):
        """Run release_probes.py under this release in `output_directory`, unless the cached output is current."""
        self.directory.parent.mkdir(parents=True, exist_ok=True)
        with self.directory.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # pytest-xdist workers share the cache
            key_file = self.directory / "key"
            key = self._compute_cache_key()
            if key_file.exists() and key_file.read_text() == key:
                return
            shutil.rmtree(self.directory, ignore_errors=True)
            self._install_package()
            self.output_directory.mkdir()
            variables = os.environ | {"ORT_DISABLE_TELEMETRY": "1", "CUDA_VISIBLE_DEVICES": ""}
            python = self.environment_directory / "bin/python"
            run_program(python, "-I", release_probes.__file__, cwd=self.output_directory, env=variables)
            self._check_loaded_modules()
            key_file.write_text(key)

    def _compute_cache_key(self):
        """Hash the inputs of the output, apart from the commit: this file, the probes, Python and the libraries."""
        requirements = tomllib.loads(self.read_file("pyproject.toml"))["project"]["dependencies"]
        library_versions = [version(re.match(r"[\w-]+", requirement)[0]) for requirement in requirements]
        sources = [Path(path).read_text() for path in (__file__, release_probes.__file__)]
        return hashlib.sha256(json.dumps([sys.version, library_versions, sources]).encode()).hexdigest()

    def _install_package(self):
        source_directory = self.directory / "source"
        with tarfile.open(fileobj=io.BytesIO(run_program("git", "-C", REPOSITORY, "archive", self.commit))) as archive:
            archive.extractall(source_directory, filter="data")
        run_program(sys.executable, "-m", "venv", "--without-pip", self.environment_directory)
        pip = (sys.executable, "-m", "pip", "--python", self.environment_directory / "bin/python")
        run_program(*pip, "install", "--quiet", "--no-deps", source_directory)
        # Python does not process .pth files in directories that a .pth file adds, so no editable install is imported.
        [site_packages] = self.environment_directory.glob("lib/python*/site-packages")
        library_directories = [path for path in sys.path if Path(path).name in ("site-packages", "dist-packages")]
        (site_packages / "libraries.pth").write_text("\n".join(library_directories))

    def _check_loaded_modules(self):
        """Assert that every module that wrote the output is the release's, byte for byte."""
        [site_packages] = self.environment_directory.glob("lib/python*/site-packages")
        module_paths = list(map(Path, json.loads((self.output_directory / "modules.json").read_text())))
        assert module_paths
        for path in module_paths:
            assert path.read_bytes() == (self.directory / "source" / path.relative_to(site_packages)).read_bytes()
