"""The example jobs, as `molbag init` hands them out."""

from __future__ import annotations

import re
from pathlib import Path

from ..errors import UsageError
from ..settings import unknown_name

_SAMPLE = re.compile(r"samples/[\w*./-]*[\w*]")


def _configs() -> Path:
    """A wheel has the folder inside the package, and a checkout beside it."""
    package = Path(__file__).resolve().parents[1]
    return package / "configs" if (package / "configs").is_dir() else package.parent / "configs"


def job_names() -> list[str]:
    return sorted(path.stem for path in _configs().glob("*.yaml"))


def listing() -> str:
    names = job_names()
    return "\n".join(f"  {name:<{max(map(len, names))}}  {_outline(name)}" for name in names)


def _outline(name: str) -> str:
    import yaml

    job = yaml.load(_text_of(name), yaml.BaseLoader)
    stages = ", ".join(stage if isinstance(stage, str) else next(iter(stage)) for stage in job.get("stages", ()))
    extras = [f"with {key}" for key in ("branches", "cluster", "storage_options") if key in job]
    return "; ".join(filter(None, [stages, *extras])) or "convert"


def _text_of(name: str) -> str:
    return (_configs() / f"{name}.yaml").read_text(encoding="utf-8").replace(f"configs/{name}.yaml", f"{name}.yaml")


def write_job(name: str, folder: Path) -> tuple[Path, list[Path]]:
    """The job's path, and the files that were not there yet. If any file is in the way, none is written."""
    name = name.removesuffix(".yaml").replace("_", "-")
    if name not in job_names():
        advice = unknown_name("job", name, job_names()).message().partition("; the jobs here")[0]
        raise UsageError(f"{advice}\nThe jobs are:\n{listing()}")
    job, text = folder / f"{name}.yaml", _text_of(name)
    files = {job: text.encode()} | {folder / path.relative_to(_configs()): path.read_bytes() for path in _samples(text)}
    try:
        new = {path: data for path, data in files.items() if not _is_there(path, data)}
        for path, data in new.items():
            path.parent.mkdir(parents=True, exist_ok=True)
            with path.open("xb") as file:
                file.write(data)
    except OSError as error:
        raise UsageError(f"cannot write {error.filename or folder}: {error.strerror}") from None
    return job, list(new)


def _is_there(path: Path, data: bytes) -> bool:
    if path.exists() and path.read_bytes() != data:
        raise UsageError(f"{path} exists and differs from the example's; move it, or give another FOLDER")
    return path.exists()


def _samples(job: str) -> list[Path]:
    named = (path for pattern in _SAMPLE.findall(job) for path in _configs().glob(pattern))
    return sorted({file for path in named for file in (path, *path.rglob("*")) if file.is_file()})
