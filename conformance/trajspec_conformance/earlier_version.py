"""Finding the version that `--against` names, and making sure that it is that version which runs."""

import atexit
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from trajspec_conformance.check.source import Source
from trajspec_conformance.errors import CannotJudge


def folder_of(against: str, root: Path, folder: Path) -> Path:
    """`against` is a folder, named from `folder`, or else a revision of the repository that holds `root`."""
    if (folder / against).is_dir():
        return (folder / against).resolve()
    copy = Path(tempfile.mkdtemp(prefix="trajspec-")).resolve()
    atexit.register(shutil.rmtree, copy, ignore_errors=True)

    def git(*arguments: str) -> str:
        """With an index of its own, so that neither the user's index nor their files are touched."""
        environment = os.environ | {"GIT_INDEX_FILE": str(copy / "index"), "GIT_LFS_SKIP_SMUDGE": "1"}
        try:
            result = subprocess.run(["git", *arguments], cwd=root, env=environment, capture_output=True, text=True)
        except OSError as error:
            raise CannotJudge(f"--against {against}: no such folder, and git cannot be run: {error.strerror}") from None
        if result.returncode:
            reason = result.stderr.strip().partition("\n")[0]
            raise CannotJudge(f"--against {against}: no such folder, and git cannot read it in {root}: {reason}")
        return result.stdout.rstrip("\n")

    git("read-tree", git("rev-parse", "--verify", "--end-of-options", f"{against}^{{tree}}"))
    git("checkout-index", "--all", f"--prefix={copy / 'files'}/")
    return copy / "files" / git("rev-parse", "--show-prefix")


def require_own_code(against: str, earlier: Source, current_root: Path, earlier_root: Path) -> None:
    """Two runs of the same code would agree, and prove nothing."""

    def is_current(file: Path) -> bool:
        in_a_copy_inside = earlier_root.is_relative_to(current_root) and file.is_relative_to(earlier_root)
        return file.is_relative_to(current_root) and not in_a_copy_inside

    shared = [file for file in map(Path, earlier.imported) if is_current(file)]
    if shared or not any(Path(file).is_relative_to(earlier_root) for file in earlier.files):
        found = f"it would use {shared[0]}" if shared else "none of the code that runs comes from there"
        raise CannotJudge(f"--against {against}: {found}; give --source the folder that the package is imported from")
