"""A closed round's files. The database holds the manifest's checksum, and the manifest the rest."""

import hashlib
import json
import os
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from weakspot.bench.folder import Bench, Row
from weakspot.bench.records import Example
from weakspot.bench.refusals import ConflictError, StoreError

_MANIFEST = "manifest.json"


def folder_of(bench: Bench, number: int) -> Path:
    return bench.folder / "rounds" / f"round-{number}"


def freeze(bench: Bench, number: int, files: Mapping[str, bytes], facts: Mapping[str, Any]) -> str:
    """Write the folder whole or not at all, and give the manifest's checksum."""
    checksums = {name: _checksum(content) for name, content in files.items()}
    described = {"format": 1, "version": number, **facts, "sha256": checksums}
    manifest = (json.dumps(described, indent=2) + "\n").encode()
    target = folder_of(bench, number)
    draft = target.with_name(f".draft-{secrets.token_hex(4)}")
    try:
        draft.mkdir(parents=True)
        for name, content in {**files, _MANIFEST: manifest}.items():
            with open(draft / name, "wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
        if target.exists():
            # Left by a closing that was cut short, or by a database since restored from a backup.
            target.rename(target.with_name(f"{target.name}.replaced-{secrets.token_hex(4)}"))
        draft.rename(target)
    except OSError as error:
        raise StoreError(
            f"Cannot write {target}: {error.strerror}. The round is still open. Free some disk "
            "space, and close it again."
        ) from error
    finally:
        shutil.rmtree(draft, ignore_errors=True)
    return _checksum(manifest)


def manifest_of(bench: Bench, round: Row) -> dict[str, Any]:
    if not round.closed:
        raise ConflictError(f"Round {round.number} has no files yet. They are made when it closes.")
    return dict(json.loads(_verified(bench, round, _MANIFEST, round.checksum)))


def frozen_file(bench: Bench, round: Row, name: str) -> bytes:
    return _verified(bench, round, name, manifest_of(bench, round)["sha256"][name])


def frozen_split(bench: Bench, round: Row, split: str) -> list[Example]:
    return [json.loads(line) for line in frozen_file(bench, round, f"{split}.jsonl").splitlines()]


def _verified(bench: Bench, round: Row, name: str, checksum: str) -> bytes:
    path = folder_of(bench, round.number) / name
    place, remedy = path.relative_to(bench.folder), "Restore it from a backup."
    try:
        content = path.read_bytes()
    except OSError as error:
        raise ConflictError(f"Cannot read {place}: {error.strerror}. {remedy}") from error
    if _checksum(content) != checksum:
        raise ConflictError(f"{place} has changed since the round was frozen. {remedy}")
    return content


def _checksum(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()
