"""Where a cluster is and who we are to it: a context of the kubeconfig, or the pod's account.

Importing `kubernetes` takes about a second, so only the functions that need it do.
"""

import os
from typing import Any

import yaml

from clusters.kube.errors import KubeError
from policies.models import Cluster

# The library does not check the file's shape before it uses it.
_MALFORMED = (OSError, yaml.YAMLError, ValueError, TypeError, KeyError, AttributeError)


def _kubeconfig() -> str:
    # The library reads this variable once, when it is imported.
    return os.environ.get("KUBECONFIG") or "~/.kube/config"


def contexts() -> tuple[list[str], str]:
    """The names of the kubeconfig's contexts and of its current one; none without a kubeconfig."""
    from kubernetes.config import ConfigException
    from kubernetes.config.kube_config import KubeConfigMerger

    try:
        config = KubeConfigMerger(_kubeconfig()).config  # type: ignore[no-untyped-call]
        if config is None:
            return [], ""
        names = sorted(str(context["name"]) for context in config["contexts"])
        return names, str(config.safe_get("current-context") or "")
    except (ConfigException, *_MALFORMED) as error:
        raise _unusable("The kubeconfig", error) from None


def in_a_pod() -> bool:
    return "KUBERNETES_SERVICE_HOST" in os.environ


def configuration(cluster: Cluster) -> Any:
    """The client's configuration, read afresh."""
    from kubernetes import client, config

    loaded = client.Configuration()
    try:
        if cluster.source == Cluster.Source.IN_CLUSTER:
            source = "The in-cluster account"
            config.load_incluster_config(loaded)  # type: ignore[no-untyped-call]
        else:
            source = "The kubeconfig"
            context = cluster.context or None
            config.load_kube_config(  # type: ignore[no-untyped-call]
                _kubeconfig(), context, loaded, persist_config=False
            )
    except (config.ConfigException, *_MALFORMED) as error:
        raise _unusable(source, error) from None
    return loaded


def _unusable(source: str, error: Exception) -> KubeError:
    # A YAML error quotes the line at fault, which may hold a token.
    cause = "the file is not valid YAML" if isinstance(error, yaml.YAMLError) else str(error)
    return KubeError(f"{source} cannot be used: {' '.join(cause.split())}")
