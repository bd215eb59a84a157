"""Finds the scheduler's conf, names and version, and says what had to be assumed."""

from msgspec import structs

from engine.model.results import Finding
from engine.model.snapshot import SchedulerSetup
from engine.text import redact
from manifests.objects import CONF_MAP_SUFFIX, Objects
from manifests.scheduler_pod import APP_LABEL, DEFAULT_NAME, flag_values, scheduler_names
from manifests.schema.cluster import ConfigMapObject
from manifests.schema.pods import PodObject, SchedulerProcess
from manifests.snapshot.scheduler_choice import USUAL_NAMESPACE, SchedulerPods

_USUAL_MAP = (USUAL_NAMESPACE, "volcano-scheduler-configmap")
_USUAL_KEY = "volcano-scheduler.conf"
_BUILT_IN = "Volcano's built-in conf is assumed"


def conf_location(objects: Objects) -> tuple[str, str] | None:
    """The namespace and name of the ConfigMap that the scheduler's pod mounts."""
    namespace, process = _process(SchedulerPods(objects, None).chosen)
    return (namespace, process.config_map) if process and process.config_map else None


def find_scheduler(
    objects: Objects, version: str | None = None, conf: str | None = None, name: str | None = None
) -> tuple[SchedulerSetup, list[Finding]]:
    """What is given counts; the rest is detected."""
    pods = SchedulerPods(objects, name)
    namespace, process = _process(pods.chosen)
    flags = process.flags if process else ()
    names = (name,) if name else scheduler_names(flags)
    vendor_image = _vendor_image(process.image) if process and not version else ""
    version = version or (_tag(process.image) if process else "")
    setup = SchedulerSetup(
        version=version,
        names=names,
        flags=flags,
        outage=pods.outage,
        rivals=pods.rivals,
        vendor_image=vendor_image,
    )
    findings = list(pods.findings())
    if process is None and not (name and version):
        findings.append(_no_pod(name_given=bool(name), version_given=bool(version)))
    if conf:
        return structs.replace(setup, conf=redact(conf)), findings
    config_map, key, assumption = _conf(objects, namespace, process)
    if assumption:
        findings.append(
            Finding(
                code="conf-assumed",
                title="The scheduler's conf is assumed",
                message=assumption,
                remedy="If that is not the conf in force, add the scheduler's pod and ConfigMap "
                "to the dump, or set the conf for this cluster.",
                severity="info" if config_map else "warning",
                evidence={"missing": config_map is None and not _runs_without_conf(process)},
            )
        )
    if config_map is None:
        return setup, findings
    place = {"conf_namespace": config_map.metadata.namespace, "conf_name": config_map.metadata.name}
    return structs.replace(setup, conf=config_map.data[key], conf_key=key, **place), findings


def _runs_without_conf(process: SchedulerProcess | None) -> bool:
    return bool(process and process.flags and not flag_values(process.flags, "scheduler-conf"))


def _process(pod: PodObject | None) -> tuple[str, SchedulerProcess | None]:
    return (pod.metadata.namespace, pod.process) if pod else ("", None)


def _vendor_image(image: str) -> str:
    """A mirror puts its own host before Volcano's name, and a vendor has a name of its own."""
    path, _, name = image.partition("@")[0].rpartition("/")
    own = path.rpartition("/")[2] == "volcanosh" and name.partition(":")[0] == "vc-scheduler"
    return "" if own else image


def _tag(image: str) -> str:
    reference, _, digest = image.partition("@")
    return reference.rpartition("/")[2].partition(":")[2] or digest[:19] or "latest"


def _conf(
    objects: Objects, namespace: str, process: SchedulerProcess | None
) -> tuple[ConfigMapObject | None, str, str]:
    """The ConfigMap, its key, and what was assumed."""
    if process and process.config_map:
        mounted = objects.get(ConfigMapObject, namespace, process.config_map)
        if mounted and process.conf_key in mounted.data:
            return mounted, process.conf_key, ""
        source = f"{process.conf_key} of the ConfigMap {namespace}/{process.config_map}"
        return None, "", f"The scheduler reads {source}, which was not found. {_BUILT_IN}."
    if _runs_without_conf(process):
        return None, "", f"The scheduler was started without --scheduler-conf. {_BUILT_IN}."
    candidates = sorted(
        (place != _USUAL_MAP, "agent" in place[1], key != _USUAL_KEY, place, key)
        for item in objects.of(ConfigMapObject)
        if (place := (item.metadata.namespace, item.metadata.name))[1].endswith(CONF_MAP_SUFFIX)
        for key in item.data
    )
    if not candidates:
        return None, "", f"No ConfigMap with the scheduler's conf was found. {_BUILT_IN}."
    *_, place, key = candidates[0]
    assumption = f"The conf is assumed to be {key} of the ConfigMap {'/'.join(place)}, by its name."
    return objects.get(ConfigMapObject, *place), key, assumption


def _no_pod(*, name_given: bool, version_given: bool) -> Finding:
    assumed = [] if name_given else [f"the name {DEFAULT_NAME}"]
    assumed += [] if version_given else ["release 1.15"]
    return Finding(
        code="scheduler-assumed",
        title="The scheduler's pod was not found",
        message=f"No pod labelled app={APP_LABEL} was found, so the scheduler is assumed to have "
        f"{', '.join(assumed)} and its default flags.",
        remedy="If it differs, add the scheduler's pod to the dump, or set its name and version.",
        severity="info",
    )
