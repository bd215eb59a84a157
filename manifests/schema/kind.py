"""A kind of object, as the API server serves it."""

from msgspec import Struct

from manifests.schema.cluster import NodeObject
from manifests.schema.common import Object, OwnerObject

AnyObject = Object | OwnerObject | NodeObject

_BUILT_IN = ("", "apps", "batch", "policy", "node.k8s.io", "scheduling.k8s.io", "storage.k8s.io")


class Kind(Struct, frozen=True):
    name: str  # Volcano's Job is "VolcanoJob", to tell it from the Job of batch/v1
    api_version: str
    plural: str
    schema: type[AnyObject]
    namespaced: bool = True
    other_versions: tuple[str, ...] = ()  # which a cluster may serve in place of `api_version`

    @property
    def api_kind(self) -> str:
        return self.name.removeprefix("Volcano")

    @property
    def api_group(self) -> str:
        return self.api_version.rpartition("/")[0]

    @property
    def custom(self) -> bool:
        """Whether it comes with a CRD, which a cluster may lack."""
        return self.api_group not in _BUILT_IN

    @property
    def resource(self) -> str:
        """Its full name, as kubectl takes it and as RBAC's messages give it."""
        return f"{self.plural}.{self.api_group}" if self.api_group else self.plural

    @property
    def path(self) -> str:
        """Where the API server lists it, across all namespaces."""
        return self.path_in(self.api_version)

    def path_in(self, api_version: str, namespace: str = "") -> str:
        within = f"namespaces/{namespace}/" if namespace and self.namespaced else ""
        return f"/{'apis' if self.api_group else 'api'}/{api_version}/{within}{self.plural}"
