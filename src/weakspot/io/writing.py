"""Write files whole or not at all."""

import os
import pathlib
import secrets
import shutil
from collections.abc import Callable, Collection, Iterable, Mapping
from contextlib import ExitStack, suppress

from weakspot.errors import OptionError
from weakspot.io.invocation import refuse_input, refuse_opened, running
from weakspot.io.temporary import removed_afterwards
from weakspot.options.values import Path
from weakspot.wording import joined


def check_destination(path: Path, endings: Collection[str], options: Iterable[object] = ()) -> str:
    """Return the first of the endings that its name has. It must not be an input in `options`."""
    ending = next((one for one in endings if str(path).lower().endswith(one)), None)
    if ending is None:
        raise OptionError(
            f"Cannot tell which format to write to {path}. End its name in {joined(endings, 'or')}."
        )
    target = os.path.realpath(os.path.expanduser(path))
    if os.path.isdir(target):
        raise OptionError(f"Cannot write {path}: it is a folder. Name a file.")
    if not os.path.isdir(folder := os.path.dirname(target)):
        raise OptionError(f"Cannot write {path}: its folder does not exist. Create it first.")
    if not is_device(target) and not os.access(folder, os.W_OK):
        raise OptionError(f"Cannot write {path}: its folder is read-only. Choose another.")
    refuse_input(path, options)
    return ending


def save_with_result(path: Path, content: Callable[[], str | bytes]) -> None:
    """In a command it waits for the result, which is printed even if this cannot be saved."""
    if command := running():
        command.postponed[path] = content
    else:
        write_all({path: content()})


def write_all(contents: Mapping[Path, str | bytes]) -> None:
    """No file is replaced until all have been written beside their places."""
    drafts, path = {}, None
    try:
        with ExitStack() as cleanup:
            for path, content in contents.items():
                refuse_opened(path)
                target = pathlib.Path(os.path.realpath(os.path.expanduser(path)))
                content = content if isinstance(content, bytes) else content.encode()
                if is_device(target):
                    target.write_bytes(content)
                    continue
                draft = target.with_name(f".weakspot-{secrets.token_hex(8)}.part")
                _write_draft(cleanup.enter_context(removed_afterwards(draft)), content, target)
                drafts[path] = draft, target
            for path in drafts:
                os.replace(*drafts[path])
    except OSError as error:
        raise OptionError(
            f"Cannot write {path}: {error.strerror}. Choose another place."
        ) from error


def _write_draft(draft: pathlib.Path, content: bytes, target: pathlib.Path) -> None:
    """It gets the target's permissions, and nobody else can read it before that."""
    earlier = target.stat() if target.exists() else None
    draft.touch(0o600 if earlier else 0o666, exist_ok=False)
    draft.write_bytes(content)
    if earlier:
        for user, group in ((-1, earlier.st_gid), (earlier.st_uid, -1)):
            with suppress(OSError, AttributeError):  # Not all may, and Windows has no owners.
                os.chown(draft, user, group)
        with suppress(PermissionError):  # Some mounted drives have no modes.
            shutil.copymode(target, draft)


def is_device(path: Path) -> bool:
    """Or a named pipe. Neither may be replaced by a file."""
    return os.path.exists(path) and not os.path.isfile(path) and not os.path.isdir(path)
