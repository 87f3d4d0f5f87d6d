"""Adding our hook to a project's settings and taking it out again, with all else left as it was."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from prespawn import UsageError, printable, write_atomically
from prespawn_builtin.agents.kit.fields import Json, object_at, objects_in, text, texts
from prespawn_builtin.agents.kit.settings import OR_DENY, hook_groups, read_settings

Place = tuple[str, str]  # the keys of a list in the settings

_RULES = ("permissions", "allow")
_GRANTING = (_RULES, ("permissions", "additionalDirectories"), ("context", "includeDirectories"))


class ProjectSettings(NamedTuple):
    """The file in which a project tells one client its hooks."""

    agent: str
    file: str
    events: Mapping[str, Json | list[Json]]
    readable_folders: Place | None  # the list that lets the agent read outside the project
    next_step: str  # {sidecars} stands for the folder of texts and copies
    # For `hook --resident`, which is quick and remembers: those that show every result to the loop guard.
    resident_events: Mapping[str, Json] = {}

    def install(self, root: Path, hook: Sequence[str], sidecars: Path) -> str:
        path = root / self.file
        source, settings = self._load(path)
        self._remove_hooks(settings)
        events = {**self.events, **self.resident_events} if is_resident(hook) else self.events
        for event, groups in hook_groups(hook, events, installed=True).items():
            _list_at(settings, "hooks", event, path).extend(groups)
        grants = self._grants(portable(sidecars, root))
        self._remove_grants(settings, lambda place, entry: entry != grants.get(place) and _is_our_grant(entry))
        with suppress(OSError):
            sidecars.mkdir(mode=0o700, parents=True, exist_ok=True)  # clients ignore a folder that is not there
        for place, entry in grants.items():
            if entry not in _list_at(settings, *place, path):
                _list_at(settings, *place, path).append(entry)
        done = "Installed the hook" if _save(path, source, settings) else "The hook is already"
        return f"{done} in {printable(str(path))}. {self.next_step.format(sidecars=portable(sidecars, root))}"

    def installed_hook(self, root: Path) -> str | None:
        for groups in object_at(read_settings(root / self.file), "hooks").values():
            for group in objects_in(groups):
                for handler in filter(self._is_ours, objects_in(group.get("hooks"))):
                    return text(handler.get("command")).removesuffix(OR_DENY)
        return None

    def uninstall(self, root: Path, sidecars: Path) -> str:
        path = root / self.file
        source, settings = self._load(path)
        if not self._remove_hooks(settings):
            return f"No hook of prespawn's is in {printable(str(path))}."
        grants = self._grants(portable(sidecars, root))
        self._remove_grants(settings, lambda place, entry: entry == grants.get(place) or _is_our_grant(entry))
        _save(path, source, settings)
        remove_empty_folders(root, self.file)
        return f"Removed the hook from {printable(str(path))}."

    def _load(self, path: Path) -> tuple[str, Json]:
        """Strict, unlike `read_settings`: writing back what was read leniently would lose the user's comments."""
        try:
            if path.exists() and not path.is_file():
                raise ValueError("it is not a regular file")
            source = path.read_text(encoding="utf-8-sig") if path.exists() else ""
            settings = json.loads(source, object_pairs_hook=_without_repeats) if source.strip() else {}
        except (OSError, ValueError, RecursionError) as error:
            raise refusal(path, f"cannot be read as plain JSON ({error})") from error
        if not isinstance(settings, dict):
            raise refusal(path, "does not hold a JSON object")
        return source, settings

    def _remove_hooks(self, settings: Json) -> bool:
        found = False
        for event, groups in list(object_at(settings, "hooks").items()):
            for group in objects_in(groups):
                for handler in filter(self._is_ours, objects_in(group.get("hooks"))):
                    found = True
                    group["hooks"].remove(handler)
                    if not group["hooks"]:
                        groups.remove(group)
                        _prune(settings, "hooks", event)
        return found

    def _grants(self, folder: str) -> dict[Place, str]:
        """The entries that let the agent read in the folder. A rule holds even if the folder is yet to be made."""
        if not self.readable_folders:
            return {}
        pattern = re.sub(r"[][()\\*]", "?", f"/{folder}" if folder.startswith("/") else folder)
        return {self.readable_folders: folder, _RULES: f"Read({pattern}/**)"}

    def _remove_grants(self, settings: Json, is_to_go: Callable[[Place, str], bool]) -> None:
        for place in _GRANTING:
            section, key = place
            entries = object_at(settings, section).get(key)
            for entry in texts(entries) if isinstance(entries, list) else ():
                if is_to_go(place, entry):
                    settings[section][key].remove(entry)
                    _prune(settings, section, key)

    def _is_ours(self, handler: Json) -> bool:
        """However prespawn was called when it was installed: it may have moved since."""
        return bool(re.search(rf"(^|[\s/])prespawn'? hook {self.agent}(\s|$)", text(handler.get("command"))))


def is_resident(hook: Sequence[str]) -> bool:
    return "--resident" in hook


def _is_our_grant(entry: str) -> bool:
    """Whether `install` wrote it, perhaps in a teammate's checkout or in an earlier release."""
    return (
        re.search(r"/(sidecars/[0-9a-f]{12}|(projects/[0-9a-f]{12}|prespawn)/sidecars)(/\*\*\))?\Z", entry) is not None
    )


def _without_repeats(pairs: list[tuple[str, Any]]) -> Json:
    if len(dict(pairs)) < len(pairs):
        raise ValueError("a key is repeated")
    return dict(pairs)


def _list_at(settings: Json, section: str, key: str, path: Path) -> list[Any]:
    parent = settings.setdefault(section, {})
    found = parent.setdefault(key, []) if isinstance(parent, dict) else None
    if not isinstance(found, list):
        raise refusal(path, f"has no list at {section}.{key}")
    return found


def _prune(settings: Json, section: str, key: str) -> None:
    if not settings[section][key]:
        del settings[section][key]
    if not settings[section]:
        del settings[section]


def portable(folder: Path, root: Path) -> str:
    """The settings are shared through version control, and each user has a checkout and a home of their own."""
    home = Path.home()
    if folder.is_relative_to(root) and not home.is_relative_to(root):
        return str(folder.relative_to(root))
    return f"~/{folder.relative_to(home)}" if folder.is_relative_to(home) else str(folder)


def _save(path: Path, source: str, settings: Json) -> bool:
    """Write the settings, indented as they were, and say whether that changed them. Empty ones leave no file."""
    if source.strip() and json.loads(source) == settings:
        return False
    indent = re.search(r"\n([ \t]+)", source)
    written = json.dumps(settings, indent=indent[1] if indent else 2, ensure_ascii=False) + "\n"
    try:
        if settings or path.is_symlink():
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, written.encode(errors="backslashreplace"))
        else:
            path.unlink()
    except OSError as error:
        raise refusal(path, f"cannot be written ({error.strerror})") from error
    return True


def remove_empty_folders(root: Path, file: str) -> None:
    """Those between the project's root and a file that is gone."""
    with suppress(OSError):
        for folder in Path(file).parents[:-1]:
            (root / folder).rmdir()


def refusal(path: Path, cause: str) -> UsageError:
    return UsageError(f"{printable(str(path))} {cause}, so it was left as it is; fix that and try again")
