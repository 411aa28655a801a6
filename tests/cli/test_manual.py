"""The README's commands, and the links of every page."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support.tools import BIN, REPOSITORY

PAGES = [*REPOSITORY.glob("*.md"), *REPOSITORY.glob("docs/*.md")]


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)


def test_every_link_leads_somewhere():
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)(?:#([^)]*))?\)", prose(page)):
            path = page.parent / target if target else page
            assert path.exists(), f"{page.name}: {target}"
            headings = re.findall(r"^#+ (.*)", prose(path), re.MULTILINE) if anchor else []
            anchors = [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
            assert not anchor or anchor in anchors, f"{page.name}: {target}#{anchor}"
    assert all(f"docs/{page.name}" in prose(REPOSITORY / "README.md") for page in REPOSITORY.glob("docs/*.md"))


@pytest.mark.slow
def test_the_commands_of_the_readme(shared):
    """As they are written, but for a short schedule. `make demo` has its own test, and `make test` is this."""
    blocks = re.findall(r"```sh\n(.*?)```", (REPOSITORY / "README.md").read_text(), re.DOTALL)
    lines = [line.partition("#")[0].strip() for block in blocks for line in block.splitlines()]
    assert [line for line in lines if line.startswith("make ")] == ["make demo", "make test"]
    short = " --size 128 --batch 4 --iters 30"
    script = [line + short * ("make_net.py" in line) for line in lines if not line.startswith("make ")]
    Path("tools").symlink_to(REPOSITORY / "tools")
    Path(".venv").symlink_to(BIN.parent)
    shutil.copytree(shared / "widerface", "data/widerface")
    shutil.copytree(shared / "kangaroo", "my_photos")
    result = subprocess.run(["bash", "-ec", "\n".join(script)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr[-2000:]
    assert re.search(r"hard +AP", result.stdout) and re.search(r"mean +\d\.\d{3}", result.stdout)
    assert {"deploy.prototxt", "deploy.caffemodel", "model.onnx"} <= {path.name for path in Path("device").iterdir()}
    assert len(list(Path("drawn").rglob("*.jpg"))) == 15 and Path("runs/mine/mine_run/curves.png").exists()
