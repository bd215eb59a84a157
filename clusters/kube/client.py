"""Single calls to an API server, with time-outs and the retries that are always safe."""

import time
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

import urllib3

from clusters.kube import credentials
from clusters.kube.errors import KubeError, no_answer, refusal
from policies.models import Cluster

CONNECT_SECONDS = 5.0
READ_SECONDS = 65.0  # The API server itself gives up on a request after 60.
THROTTLED_SECONDS = 10.0  # A longer wait is spent between syncs, where it holds no worker.


class KubeClient:
    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._api = self._open()

    def request(
        self,
        method: str,
        path: str,
        *,
        query: Mapping[str, str | int] | None = None,
        body: Any = None,
        content_type: str = "application/json",
        accept: str = "application/json",
        read_seconds: float = READ_SECONDS,
    ) -> bytes:
        """The body of a successful reply. `body` is plain data, and is sent as JSON."""
        target = f"{path}?{urlencode(query)}" if query else path
        headers = {"Accept": accept, "Content-Type": content_type}
        reloaded, waited = False, 0.0
        while True:
            reply = self._send(method, target, headers, body, read_seconds)
            if reply.status < HTTPStatus.MULTIPLE_CHOICES:
                return reply.data
            error = refusal(reply.status, reply.data, _retry_after(reply))
            # After either answer the server has done nothing, so a write may be repeated too.
            if reply.status == HTTPStatus.UNAUTHORIZED and not reloaded:
                reloaded = True
                self.close()
                self._api = self._open()  # The token may have been rotated since it was read.
            elif (
                reply.status == HTTPStatus.TOO_MANY_REQUESTS
                and waited + error.retry_after_seconds <= THROTTLED_SECONDS
            ):
                waited += error.retry_after_seconds
                time.sleep(error.retry_after_seconds)
            else:
                raise error

    def close(self) -> None:
        self._api.rest_client.pool_manager.clear()

    def _open(self) -> Any:
        from kubernetes.client import ApiClient

        configuration = credentials.configuration(self._cluster)
        configuration.retries = False  # The next sync is the retry.
        try:
            return ApiClient(configuration)
        except (OSError, ValueError) as error:
            raise no_answer(configuration.host, error) from None

    def _send(
        self, method: str, target: str, headers: dict[str, str], body: Any, read_seconds: float
    ) -> urllib3.BaseHTTPResponse:
        configuration = self._api.configuration
        headers = {
            **headers,
            "Accept-Encoding": "gzip",
            "User-Agent": "queuewarden",
            **{
                auth["key"]: auth["value"].strip()
                for auth in configuration.auth_settings().values()
            },
        }
        try:
            reply: urllib3.BaseHTTPResponse = self._api.rest_client.pool_manager.request(
                method,
                configuration.host + target,
                headers=headers,
                json=body,
                timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=read_seconds),
            )
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise no_answer(configuration.host, error) from None
        return reply


def _retry_after(reply: urllib3.BaseHTTPResponse) -> float:
    """Kubernetes gives it in seconds, never as a date."""
    seconds = reply.headers.get("Retry-After", "")
    return min(max(float(seconds), 1.0), 3600.0) if seconds.isdecimal() else 1.0


@contextmanager
def connect(cluster: Cluster) -> Iterator[KubeClient]:
    if cluster.source == Cluster.Source.DUMP:
        raise KubeError(f"Cluster {cluster.name} is a dump and has no API server.")
    with closing(KubeClient(cluster)) as client:
        yield client
