"""Published checkpoints, loaded strictly and without running any code of theirs."""

import pickle
from collections import defaultdict
from pathlib import Path
from typing import TypeVar

import torch
from safetensors import SafetensorError
from safetensors.torch import load_file

from crosscohort.errors import DataUnavailable, UserError, listing
from crosscohort.files import read_json
from crosscohort.models.networks.backbone import Backbone

CONFIG, SAFETENSORS, LIGHTNING = "config.json", "model.safetensors", "weights.ckpt"

B = TypeVar("B", bound=Backbone)


def locate(checkpoint: str, *, offline: bool = False) -> Path:
    """The folder that holds a checkpoint, given as a folder or as `owner/name[:revision]`."""
    if (folder := Path(checkpoint).expanduser()).is_dir():
        return folder
    from huggingface_hub import snapshot_download

    name, _, revision = checkpoint.partition(":")
    try:
        return Path(
            snapshot_download(
                name,
                revision=revision or None,
                allow_patterns=[CONFIG, SAFETENSORS, LIGHTNING],
                local_files_only=offline,
            )
        )
    except (OSError, ValueError) as error:
        reason = "the run is offline" if offline else str(error).splitlines()[0]
        raise DataUnavailable(
            f"The checkpoint {checkpoint!r} is not a folder, and could not be fetched from the "
            f"Hugging Face Hub: {reason}"
        ) from error


def read_weights(folder: Path) -> dict[str, torch.Tensor]:
    try:
        if (folder / SAFETENSORS).exists():
            return load_file(folder / SAFETENSORS)
        if (folder / LIGHTNING).exists():
            return torch.load(folder / LIGHTNING, "cpu", weights_only=True)["state_dict"]
    except pickle.UnpicklingError as error:
        raise UserError(
            f"{folder / LIGHTNING} is not a file of plain tensors, and loading it could run code. "
            "Use the same model in safetensors form: for HyenaDNA, add `-hf` to its name."
        ) from error
    except (SafetensorError, RuntimeError, OSError, EOFError, KeyError) as error:
        raise UserError(f"The weights in {folder} are damaged or incomplete: {error}") from error
    raise UserError(f"{folder} holds neither {SAFETENSORS} nor {LIGHTNING}.")


def load_backbone(
    kind: type[B], checkpoint: str, *, pretrained: bool = True, offline: bool = False
) -> B:
    """A checkpoint's architecture, with every one of its weights or, if not pretrained, none."""
    folder = locate(checkpoint, offline=offline)
    try:
        backbone = kind.from_config(read_json(folder / CONFIG))
    except (OSError, ValueError, KeyError, TypeError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise UserError(
            f"{folder / CONFIG} is not a usable {kind.__name__} configuration: {reason}."
        ) from error
    if pretrained:
        _load_strictly(backbone, read_weights(folder), checkpoint)
    return backbone


def _load_strictly(backbone: Backbone, published: dict[str, torch.Tensor], source: str) -> None:
    given = {name: value for key, value in published.items() if (name := backbone.own_name(key))}
    wanted = backbone.state_dict(keep_vars=True)
    # A safetensors file keeps a tied weight under only one of its names.
    ties = defaultdict(list)
    for name, weight in wanted.items():
        ties[id(weight)].append(name)
    known = [name for name in given if name in wanted]
    faults = {
        "missing": [names[0] for names in ties.values() if not given.keys() & names],
        "unexpected": [name for name in given if name not in wanted],
        "misshapen": [name for name in known if given[name].shape != wanted[name].shape],
        "not finite": [name for name in known if not given[name].isfinite().all()],
    }
    found = [f"{fault}: {listing(names, 3)}" for fault, names in faults.items() if names]
    if found:
        raise UserError(f"The weights of {source!r} do not fit its {CONFIG} ({'; '.join(found)}).")
    backbone.load_state_dict(given, strict=False)
