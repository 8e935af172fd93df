"""Models on disk: folders of safetensors and JSON that ``train`` wrote, and users' own factories and weights."""

import importlib
import json
import pickle
import re
import sys
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import torch
from pydantic import BaseModel, Field
from safetensors import SafetensorError
from safetensors.torch import load_file, save

from gnnvet.errors import InputError
from gnnvet.files import blamed_on, read_text, require_format, write_files
from gnnvet.gnn.architectures import Classifier, Config
from gnnvet.graphs.schema import Schema

FORMAT = 1
_DESCRIPTION, _WEIGHTS = "model.json", "model.safetensors"
_REFERENCE = re.compile(r"[\w.]{2,}:[\w.]+|\w:\w[\w.]*")


class _Description(BaseModel):
    format: int
    config: Config
    data: dict[str, Any] = Field(alias="schema")
    accuracy: dict[str, float]
    trained_on: list[str]


def save_model(model: Classifier, folder: str | Path) -> None:
    """Write a model that ``train`` returned."""
    write_files(Path(folder), model_files(model))


def weights_file(model: torch.nn.Module) -> dict[str, str | bytes]:
    """Tied weights are written once for each name."""
    return {
        _WEIGHTS: save({name: value.detach().cpu().contiguous().clone() for name, value in model.state_dict().items()})
    }


def model_files(model: Classifier) -> dict[str, str | bytes]:
    if not isinstance(model, Classifier):
        raise InputError(f"only a model that gnnvet trained can be saved, not a {type(model).__name__}")
    description = _Description(
        format=FORMAT,
        config=model.config,
        schema=model.schema.to_dict(),
        accuracy=model.scores,
        trained_on=sorted(model.trained_on),
    )
    text = description.model_dump_json(indent=1, by_alias=True) + "\n"
    return {_DESCRIPTION: text, **weights_file(model)}


def load_model(
    source: str | Path, *, weights: str | Path | None = None, device: str | None = None
) -> Callable[..., Any]:
    """A folder that ``train`` wrote, or ``package.module:factory``, with the weights of a file if one is given."""
    model: Any
    if Path(source).is_dir():
        model = _read_folder(Path(source))
    elif _REFERENCE.fullmatch(str(source)):
        model = find_function(str(source))
        if not isinstance(model, torch.nn.Module):
            try:
                model = model()
            except Exception as error:
                raise InputError(f"{source} failed: {type(error).__name__}: {error}") from error
    else:
        problem = "not a folder" if Path(source).exists() else "no such folder"
        raise InputError(f"{source}: {problem}; a model is a folder that train wrote, or package.module:factory")
    if weights is not None:
        _load_weights(model, Path(weights))
    if device is not None:
        if not isinstance(model, torch.nn.Module):
            raise InputError(f"a device needs a torch module, but {source} gave a {type(model).__name__}")
        try:
            model.to(device)
            torch.zeros(1, device=device).item()
        except (RuntimeError, AssertionError, ImportError) as error:
            raise InputError(f"the device {device!r} cannot be used: {str(error).splitlines()[0]}") from error
    return model


def find_function(reference: str) -> Callable[..., Any]:
    """``package.module:name``, from the installed packages or the current folder."""
    if not _REFERENCE.fullmatch(reference):
        raise InputError(f"{reference!r} is not of the form package.module:function")
    module, name = reference.split(":")
    if "" not in sys.path:
        sys.path.insert(0, "")
    try:
        found: Any = importlib.import_module(module.removesuffix(".py"))
        for part in name.split("."):
            found = getattr(found, part)
    except Exception as error:
        raise InputError(f"cannot load {reference}: {type(error).__name__}: {error}") from error
    return found


def _read_folder(folder: Path) -> Classifier:
    with blamed_on(folder / _DESCRIPTION):
        stored = json.loads(read_text(folder / _DESCRIPTION))
        require_format(stored.get("format") if isinstance(stored, dict) else None, FORMAT)
        description = _Description.model_validate(stored)
        with torch.random.fork_rng(devices=[]):
            model = Classifier(description.config, Schema(**description.data))
    _load_weights(model, folder / _WEIGHTS)
    model.scores, model.trained_on = description.accuracy, frozenset(description.trained_on)
    return model.eval()


def _load_weights(model: object, path: Path) -> None:
    with blamed_on(path):
        if not isinstance(model, torch.nn.Module):
            raise InputError(f"weights need a torch module, but the factory gave a {type(model).__name__}")
        if not path.is_file():
            raise InputError("no such file")
        try:
            state = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        except (SafetensorError, pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError) as error:
            raise InputError(
                "not a file of plain weights; save model.state_dict() with torch.save or as safetensors"
            ) from error
        for key in ("state_dict", "model_state_dict", "model"):
            if isinstance(state, Mapping) and isinstance(state.get(key), Mapping):
                state = state[key]
        try:
            model.load_state_dict(state)
        except (RuntimeError, TypeError) as error:
            raise InputError(f"the weights do not fit the model: {' '.join(str(error).split())[:400]}") from error
