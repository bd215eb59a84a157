"""How Volcano's scheduler was started. Its pod is the only one whose arguments are read."""

import shlex
from collections.abc import Iterable
from pathlib import PurePosixPath

from msgspec import Raw

from engine.text import redact
from manifests.decoding import decode
from manifests.schema.common import Fields
from manifests.schema.pods import SchedulerProcess

APP_LABEL = "volcano-scheduler"
DEFAULT_NAME = "volcano"
CRASH_LOOP = "CrashLoopBackOff"
_LOOP_RESTARTS = 3


class _Mount(Fields):
    name: str = ""
    mount_path: str = ""
    sub_path: str = ""


class _Container(Fields):
    name: str = ""
    image: str = ""
    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    volume_mounts: tuple[_Mount, ...] = ()


class _KeyToPath(Fields):
    key: str
    path: str


class _ConfigMapSource(Fields):
    name: str = ""
    items: tuple[_KeyToPath, ...] = ()


class _Volume(Fields):
    name: str = ""
    config_map: _ConfigMapSource | None = None


class _Spec(Fields):
    containers: tuple[_Container, ...]
    volumes: tuple[_Volume, ...] = ()


class _Why(Fields):
    reason: str = ""


class _State(Fields):
    waiting: _Why | None = None
    terminated: _Why | None = None


class _ContainerStatus(Fields):
    name: str = ""
    ready: bool = True
    restart_count: int = 0
    state: _State | None = None


class _Status(Fields):
    container_statuses: tuple[_ContainerStatus, ...] = ()


class _Pod(Fields):
    spec: _Spec
    status: _Status | None = None


def flag_values(flags: Iterable[str], name: str) -> list[str]:
    return [flag.partition("=")[2] for flag in flags if flag.startswith(f"--{name}=")]


def scheduler_names(flags: Iterable[str]) -> tuple[str, ...]:
    return tuple(flag_values(flags, "scheduler-name")) or (DEFAULT_NAME,)


def read_process(raw: Raw) -> SchedulerProcess:
    pod = decode(raw, _Pod)
    spec = pod.spec
    # A service mesh may put its own container first.
    container = max(
        spec.containers,
        key=lambda c: ("--scheduler-" in " ".join(c.command + c.args), "scheduler" in c.image),
    )
    flags = _flags(container.command + container.args)
    process = SchedulerProcess(container.image, flags)
    if paths := flag_values(flags, "scheduler-conf"):
        process.config_map, process.conf_key = _mounted_at(paths[-1], container, spec.volumes)
    for status in pod.status.container_statuses if pod.status else ():
        if status.name == container.name:
            process.stopped = _stopped(status)
    return process


def _stopped(status: _ContainerStatus) -> str:
    """The kubelet's word for why the container does not run. Empty if it does."""
    state = status.state or _State()
    if state.waiting:
        return state.waiting.reason or "Waiting"
    # Between two back-offs a crashing container is seen as ended, or as started and not ready.
    if status.restart_count and (state.terminated or not status.ready):
        return CRASH_LOOP if state.terminated or status.restart_count >= _LOOP_RESTARTS else ""
    return (state.terminated.reason or "Terminated") if state.terminated else ""


def _flags(arguments: tuple[str, ...]) -> tuple[str, ...]:
    if "-c" in arguments[:2]:
        try:
            arguments = tuple(shlex.split(arguments[-1].replace("\\\n", " ")))
        except ValueError:
            return ()
    flags = []
    for word, following in zip(arguments, (*arguments[1:], "-"), strict=False):
        if not word.startswith("--"):
            continue
        if "=" in word:
            flags.append(redact(word))
        else:  # Volcano's chart ends its arguments with a redirection.
            switch = following.startswith(("-", "2>"))
            flags.append(redact(f"{word}={'true' if switch else following}"))
    return tuple(flags)


def _mounted_at(path: str, container: _Container, volumes: tuple[_Volume, ...]) -> tuple[str, str]:
    """The ConfigMap and the key that the container sees at this path."""
    file = PurePosixPath("/", path)
    mounts = [mount for mount in container.volume_mounts if file.is_relative_to(mount.mount_path)]
    if not mounts:
        return "", ""
    mount = max(mounts, key=lambda mount: len(mount.mount_path))
    source = next((volume.config_map for volume in volumes if volume.name == mount.name), None)
    if source is None:
        return "", ""
    inside = str(mount.sub_path / file.relative_to(mount.mount_path))
    return source.name, next((item.key for item in source.items if item.path == inside), inside)
