"""Which file of an upload plays which part in which row."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from ttsjudge.app.intake.finder import Finder, Matches, folders_called, named_after
from ttsjudge.app.intake.manifest import Manifest
from ttsjudge.app.intake.names import is_audio, parent_name, relative, stem, within
from ttsjudge.app.intake.problems import Problems, listed, quoted
from ttsjudge.batch import Slot

_FOLDERS: dict[Slot, str] = {
    "prompt": r"prompt[-_]?(wavs?|audio)|prompts?",
    "human": r"gt[-_]?(wavs?|audio)|gt|ground[-_]?truth",
    "sim_ref": r"sim[-_]?refs?",
    "resynth": r"resynth[-_]?prompts?",
}
_RESERVED = re.compile("|".join(rf"(?P<{slot}>{names})" for slot, names in _FOLDERS.items()), re.I)
_WORDS: dict[Slot, str] = {
    "clip": "clip",
    "prompt": "prompt",
    "human": "human recording",
    "sim_ref": "second recording of the speaker",
    "resynth": "resynthesised prompt",
}


class Layout:
    def __init__(
        self, files: Collection[str], manifest: Manifest, ids: Collection[str], problems: Problems, notes: list[str]
    ) -> None:
        self.chosen: dict[Slot, dict[str, str]] = {slot: {} for slot in _WORDS}
        """For each part, the file of each row that has one."""
        self._manifest, self._ids, self._problems, self._notes = manifest, ids, problems, notes
        self._finder = Finder(files, manifest.folder)
        self._audio = sorted(filter(is_audio, files))
        self._roles = {folder: self._role(folder) for folder in set(map(posixpath.dirname, self._audio))}

    def follow(self, slot: Slot, *, required: bool = True) -> None:
        """Take the files that the manifest names for a part other than the clip."""
        written = self._written(slot)
        found = self._finder.resolve(set(written.values()))
        lost: dict[str, list[int]] = defaultdict(list)
        for utt, path in written.items():
            files = found[path]
            if len(files) == 1 and not self._may_be_clip(path, files[0]):
                self.chosen[slot][utt] = files[0]
            elif required:
                lost[path].append(self._manifest.entries[utt].line)
        for path, (line, *others) in lost.items():
            fault = "is not in the upload. Add it to the zip"
            if len(found[path]) > 1:
                fault = f"could be any of {listed(found[path])}. Write more of its path"
            also = f" (and {len(others):,} more)" if others else ""
            self._problems.add(f"{self._manifest.name} line {line}{also}: the {_WORDS[slot]} {quoted(path)} {fault}.")

    def gather(self, slot: Slot, prompt_names: Mapping[str, str] | None = None) -> None:
        """Take a part from its usual folder, unless the manifest has a column for it.

        The files are named after the rows or, if that fits as many, after each row's name in `prompt_names`.
        """
        if self._written(slot):
            return
        paths = [path for path in self._audio if self._roles[posixpath.dirname(path)] == slot]
        by_id, by_prompt = named_after(self._ids, paths), named_after(set((prompt_names or {}).values()), paths)
        if prompt_names and _count(by_prompt) >= _count(by_id):
            files = self._merge(by_prompt, slot, "Leave only one in the zip.")
            self.chosen[slot] = {utt: files[name] for utt, name in prompt_names.items() if name in files}
        else:
            self.chosen[slot] = self._merge(by_id, slot, "Leave only one in the zip.")

    def find_readings(self, slot: Slot, folder: str | None, option: str) -> None:
        """Take each row's reading of its text: the file in the `audio` column, or else the one named after the row.

        Prompts and human recordings are passed over, unless `folder`, given as `option`, asks for just those.
        """
        if folder:
            folders = folders_called(folder, self._audio, self._finder.home)
            if len(folders) != 1:
                held = _folders(folders or self._roles) or "no audio"
                fault = "could be any of" if folders else "is no folder of audio in the zip, which has"
                self._problems.add(f"{option} {quoted(folder)} {fault} {held}.")
                return
            paths = self._inside(folders[0])
        else:
            paths = self._unclaimed(slot)
        written = {utt: path for utt, path in self._written("clip").items() if utt not in self.chosen[slot]}
        eligible = set(paths) if written else set()
        found = (Finder(eligible, folders[0]) if folder else self._finder).resolve(set(written.values()))
        for utt, path in written.items():
            files = [file for file in found[path] if file in eligible or file == self._finder.exact(path)]
            if len(files) > 1:
                where = f"{self._manifest.name} line {self._manifest.entries[utt].line}"
                self._problems.add(f"{where}: {quoted(path)} could be any of {listed(files)}. Name one with {option}.")
            if files:
                self.chosen[slot][utt] = files[0]
        taken = set(self.chosen[slot].values())
        rest = {utt for utt in self._ids if utt not in self.chosen[slot] and (folder or utt not in written)}
        matches = named_after(rest, (path for path in paths if path not in taken))
        if folder and folders[0] in matches:  # A folder below it that repeats its files is some other set.
            own = matches[folders[0]]
            matches = {at: ids for at, ids in matches.items() if ids is own or own.keys().isdisjoint(ids)}
        self.chosen[slot] |= self._merge(matches, slot, f"Name the right one with {option}.")
        if not self.chosen[slot] and (folder or slot == "clip"):
            self._problems.add(self._nothing_matches(slot, paths, written, option))

    def unused(self, ignored: Collection[Slot] = ()) -> list[str]:
        """The audio that no row uses, outside the usual folders of the `ignored` parts."""
        used = {path for files in self.chosen.values() for path in files.values()}
        return [
            path for path in self._audio if path not in used and self._roles[posixpath.dirname(path)] not in ignored
        ]

    def _written(self, slot: Slot) -> dict[str, str]:
        entries = self._manifest.entries.items()
        return {utt: entry.paths[slot] for utt, entry in entries if slot in entry.paths and utt in self._ids}

    def _may_be_clip(self, written: str, path: str) -> bool:
        """Whether a file shares only its name with a reference, and that name is a row's: `out/u1.wav` must not
        answer for a lost `prompt-wavs/u1.wav`."""
        if self._finder.exact(written) or self._roles.get(posixpath.dirname(path)):
            return False
        return parent_name(written) != parent_name(path) and stem(posixpath.basename(path)) in self._ids

    def _role(self, folder: str, start: str | None = None) -> str | None:
        """The part that a folder's name reserves it for. Names down to `start`, the manifest's folder, do not count."""
        names = relative(folder, self._finder.home if start is None else start).split("/")
        return next((found.lastgroup for name in reversed(names) if (found := _RESERVED.fullmatch(name))), None)

    def _inside(self, top: str) -> list[str]:
        folders = {folder for folder in self._roles if within(folder, top) and not self._role(folder, top)}
        return [path for path in self._audio if posixpath.dirname(path) in folders]

    def _unclaimed(self, slot: Slot) -> list[str]:
        barred = {folder for folder, role in self._roles.items() if role and role != slot}
        claimed: set[str] = set()
        if slot == "clip":  # In a test set one row's recording may well be another's prompt.
            claimed = {path for files in self.chosen.values() for path in files.values()}
            humans = self.chosen["human"].items()
            barred |= {posixpath.dirname(path) for utt, path in humans if f"/{stem(path)}".endswith(f"/{utt}")}
        return [path for path in self._audio if path not in claimed and posixpath.dirname(path) not in barred]

    def _merge(self, matches: Matches, slot: Slot, remedy: str) -> dict[str, str]:
        """One file for each id. Folders may share the rows out between them, but not compete for one."""
        holders = Counter(utt for found in matches.values() for utt in found)
        rivals = [folder for folder, found in matches.items() if any(holders[utt] > 1 for utt in found)]
        if rivals:
            self._problems.add(f"Several folders could hold the {_WORDS[slot]}s: {_folders(rivals)}. {remedy}")
        merged = {utt: files for found in matches.values() for utt, files in found.items()}
        for utt, files in merged.items():
            if len(files) > 1:
                self._problems.add(f"The {_WORDS[slot]} of {quoted(utt)} could be any of {listed(files)}. Keep one.")
        if len(matches) > 1:
            self._notes.append(f"The {_WORDS[slot]}s came from several folders: {_folders(matches)}.")
        return {utt: files[0] for utt, files in merged.items()}

    def _nothing_matches(self, slot: Slot, paths: list[str], written: Mapping[str, str], option: str) -> str:
        utt = next(iter(self._ids))
        start = f"No {_WORDS[slot]} matches any row: wanted a name such as {quoted(written.get(utt, f'{utt}.wav'))}"
        if paths:
            return f"{start}, found {listed(paths, 3)}. Name each file after its row's id."
        if self._audio:
            return (
                f"{start}, found only prompts and human recordings, such as {quoted(self._audio[0])}. "
                f"Add the {_WORDS[slot]}s, or name their folder with {option}."
            )
        return f"{start}, found no audio file, only {listed(self._finder.files, 3) or 'an empty zip'}."


def _folders(folders: Collection[str]) -> str:
    return listed([f"{folder or '.'}/" for folder in sorted(folders)], 10)


def _count(matches: Matches) -> int:
    return sum(map(len, matches.values()))
