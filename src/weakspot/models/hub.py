"""Files of pretrained models: from a folder, from the hub's cache, or downloaded once."""

import os
from pathlib import Path

from weakspot.errors import ModelError
from weakspot.progress import notice


class UnavailableError(ModelError):
    """A pretrained model is not on this machine and cannot be downloaded."""


def model_file(repository: str, name: str, folder_variable: str) -> Path:
    """`folder_variable` is the environment variable that may name a local copy of the model."""
    remedy = (
        f"Run once with internet access, or set {folder_variable} to a folder that holds the "
        f"files of {repository}."
    )
    if folder := os.environ.get(folder_variable):
        if not (path := Path(folder, name)).is_file():
            raise UnavailableError(f"{folder_variable} names a folder without {name}. {remedy}")
        return path

    import huggingface_hub

    cached = huggingface_hub.try_to_load_from_cache(repository, name)
    if isinstance(cached, str):
        return Path(cached)
    try:
        if not huggingface_hub.constants.HF_HUB_OFFLINE:
            notice(f"Downloading {repository}/{name} (first use only). None of your data is sent.")
        return Path(huggingface_hub.hf_hub_download(repository, name, etag_timeout=5))
    except Exception as error:  # The hub's client raises its transport's errors as well as its own.
        raise UnavailableError(f"{repository} could not be downloaded. {remedy}") from error
