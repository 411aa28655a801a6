"""Memory limits of the process's control group and its ancestors, in cgroup v1 and v2."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

# By file system type: the limit file, the usage file, and the prefix of the hierarchical keys in memory.stat.
_CONTROLLER_FILES = {
    "cgroup": ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_"),
    "cgroup2": ("memory.max", "memory.current", ""),
}


def _read_lines(path: Path) -> list[str]:
    try:
        return path.read_text(errors="surrogateescape").splitlines()
    except OSError:
        return []


def _read_integer(path: Path) -> int | None:
    text = "".join(_read_lines(path))
    return int(text) if text.isdecimal() else None


def _unescape_path(text: str) -> str:
    return re.sub(r"\\([0-7]{3})", lambda match: chr(int(match[1], 8)), text)


def _find_groups(process_directory: Path) -> Iterator[tuple[str, Path]]:
    """Yield the file system type and directory of the process's memory cgroup and of each visible ancestor."""
    memberships = {}
    for line in _read_lines(process_directory / "cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            memberships["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _read_lines(process_directory / "mountinfo"):
        mount, _, file_system = line.partition(" - ")
        kind, *_, options = file_system.split(" ")
        if kind not in memberships or (kind == "cgroup" and "memory" not in options.split(",")):
            continue
        root, mount_point = map(_unescape_path, mount.split(" ")[3:5])
        if memberships[kind].is_relative_to(root) and ".." not in memberships[kind].parts:
            group = memberships[kind].relative_to(root)
            for ancestor in (group, *group.parents):
                yield kind, Path(mount_point, ancestor)


def get_available_bytes(process_directory: Path = Path("/proc/self")) -> int | None:
    """Return the least limit minus usage over the cgroups, or None without a limit. Page cache is reclaimable."""
    available = []
    for kind, directory in _find_groups(process_directory):
        limit_file, usage_file, prefix = _CONTROLLER_FILES[kind]
        if (limit := _read_integer(directory / limit_file)) is None:
            continue
        statistics = dict(line.partition(" ")[::2] for line in _read_lines(directory / "memory.stat"))
        cache = sum(int(statistics.get(prefix + key, 0)) for key in ("active_file", "inactive_file"))
        usage = max((_read_integer(directory / usage_file) or 0) - cache, 0)
        available.append(max(limit - usage, 0))
    return min(available, default=None)
