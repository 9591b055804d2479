import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]


def test_the_wheel_holds_every_file_under_one_name(tmp_path):
    """A subpackage or template that pyproject.toml leaves out still works in an editable install."""
    for folder in ("ttsjudge", "app", "workers", "models"):
        shutil.copytree(ROOT / folder, tmp_path / folder, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
    for file in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / file, tmp_path)
    wanted = {
        str(Path("ttsjudge", *path.relative_to(tmp_path).parts[folder == "ttsjudge" :]))
        for folder in ("ttsjudge", "app", "workers", "models")
        for path in (tmp_path / folder).rglob("*")
        if path.is_file()
    }
    subprocess.run(
        [sys.executable, "-m", "build", "--wheel", "--no-isolation"], cwd=tmp_path, check=True, capture_output=True
    )
    [wheel] = (tmp_path / "dist").glob("*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == wanted
