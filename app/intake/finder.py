"""Finding files in an upload, by a path that a manifest wrote or by a row's id. The disk is never consulted."""

import posixpath
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from ttsjudge.app.intake.names import clean_path, inner_path, is_audio, parent_name, relative, stem

Matches = dict[str, dict[str, list[str]]]
"""For each folder, for each id, the files there that are named after it."""


@dataclass
class Finder:
    files: Collection[str]
    home: str
    """The manifest's folder, where its relative paths start."""

    @cached_property
    def _by_ending(self) -> list[str]:
        return sorted(self.files, key=_backwards)

    def exact(self, written: str) -> str | None:
        path = clean_path(written)
        return next((at for at in (clean_path(posixpath.join(self.home, path)), path) if at in self.files), None)

    def resolve(self, paths: Collection[str]) -> dict[str, list[str]]:
        """The files that each path may mean.

        A file in a folder of another name is only a guess. It is dropped if the folder that the path names is
        known to be present, or if another path claims the file too.
        """
        found = {path: [exact] if (exact := self.exact(path)) else self._ending_like(path) for path in paths}
        single = {path: files[0] for path, files in found.items() if len(files) == 1}
        claims = Counter(single.values())
        present = {parent_name(path) for path, file in single.items() if parent_name(path) == parent_name(file)}
        for path, file in single.items():
            if not self.exact(path):
                moved = parent_name(path) not in ("", parent_name(file))
                contested = claims[file] > 1 and (moved or not self._agrees(path, file))
                if contested or (moved and parent_name(path) in present):
                    found[path] = []
        return found

    def _ending_like(self, written: str) -> list[str]:
        """The files, five at most, that share the longest ending with a path, in whole names and in any case."""
        wanted = _backwards(inner_path(written))
        at = bisect_left(self._by_ending, wanted, key=_backwards)
        shared = [
            posixpath.commonprefix([wanted, _backwards(path)]) for path in self._by_ending[max(at - 1, 0) : at + 1]
        ]
        ending = max((common[: common.rfind("/") + 1] for common in shared), key=len, default="")
        at = bisect_left(self._by_ending, ending, key=_backwards)
        found = list(
            takewhile(lambda path: ending and _backwards(path).startswith(ending), self._by_ending[at : at + 5])
        )
        if inner_path(written) != clean_path(written):
            return found  # It was written for another disk, so its first folders say nothing.
        return [path for path in found if self._agrees(written, path)]

    def _agrees(self, written: str, path: str) -> bool:
        """Whether one is an ending of the other, so that no folder's name contradicts the match."""
        wanted = _backwards(inner_path(written))
        return _backwards(path).startswith(wanted) or wanted.startswith(_backwards(relative(path, self.home)))


def named_after(ids: Collection[str], paths: Iterable[str]) -> Matches:
    """The audio files called `<id>.<ext>`. Case is ignored for a name that is no id as it stands."""
    folded: dict[str, str | None] = {}
    for utt in ids:
        folded[utt.casefold()] = None if utt.casefold() in folded else utt
    depths = sorted({utt.count("/") + 1 for utt in ids}, reverse=True)
    matches: Matches = defaultdict(dict)
    for path in filter(is_audio, paths):
        parts = stem(path).split("/")
        for depth in depths:
            name = "/".join(parts[-depth:])
            if match := name if name in ids else folded.get(name.casefold()):
                matches["/".join(parts[:-depth])].setdefault(match, []).append(path)
                break
    for found in matches.values():
        for utt, files in found.items():
            if len(files) > 1:
                found[utt] = [path for path in files if stem(path).endswith(utt)] or files
    return matches


def folders_called(name: str, paths: Iterable[str], home: str) -> list[str]:
    """The folder that an option names: from the manifest's folder, from the top, or else by its ending."""
    wanted = inner_path(name)
    folders = {posixpath.dirname(path) for path in paths}
    for start in (clean_path(posixpath.join(home, wanted)), wanted):
        if not start or any(f"{folder}/".startswith(f"{start}/") for folder in folders):
            return [start]
    pattern = re.compile(rf"(.*/)?{re.escape(wanted)}(?=/|\Z)", re.I)
    return sorted({found[0] for folder in folders if (found := pattern.match(folder))})


def _backwards(path: str) -> str:
    """`a/B/c.wav` becomes `c.wav/b/a/`, so that paths with one ending sort together."""
    return "/".join(reversed(path.casefold().split("/"))) + "/"
