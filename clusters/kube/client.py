"""Single calls to an API server, with time-outs and the retries that are always safe."""

import copy
import logging
import ssl
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from functools import cache
from http import HTTPStatus
from typing import Any
from urllib.parse import urlencode

import urllib3

from clusters.kube import credentials
from clusters.kube.errors import no_answer, refusal

logger = logging.getLogger(__name__)

CONNECT_SECONDS = 5.0
READ_SECONDS = 65.0  # The API server itself gives up on a request after 60.
THROTTLED_SECONDS = 10.0  # A longer wait is spent between syncs, where it holds no worker.


class KubeClient:
    def __init__(self, context: str = "", *, in_pod: bool = False) -> None:
        self._context, self._in_pod = context, in_pod
        self._open()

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
        with self._answering():
            return self._reply(method, target, headers, body, read_seconds).data

    @contextmanager
    def stream(
        self, path: str, query: Mapping[str, str | int], read_seconds: float
    ) -> Iterator[Iterable[bytes]]:
        """The lines of a reply as they come. Leaving the block hangs up."""
        target, headers = f"{path}?{urlencode(query)}", {"Accept": "application/json"}
        with (
            self._answering(),
            closing(self._reply("GET", target, headers, None, read_seconds)) as reply,
        ):
            yield reply

    def apart(self) -> AbstractContextManager["KubeClient"]:
        """A client with a connection of its own, which so stays with one of several servers."""
        other = copy.copy(self)
        other._connect()
        return closing(other)

    @property
    def host(self) -> str:
        return str(self._credentials.configuration.host)

    def close(self) -> None:
        self._pool.clear()

    def _reply(
        self, method: str, target: str, headers: dict[str, str], body: Any, read_seconds: float
    ) -> urllib3.BaseHTTPResponse:
        reloaded, waited = False, 0.0
        while True:
            reply = self._send(method, target, headers, body, read_seconds)
            if reply.status < HTTPStatus.MULTIPLE_CHOICES:
                return reply
            said, seconds = reply.data, _retry_after(reply)
            # After either answer the server has done nothing, so a write may be repeated too.
            if reply.status == HTTPStatus.UNAUTHORIZED and not reloaded:
                reloaded = True
                self.close()
                self._open()  # The token may have been rotated since it was read.
            elif (
                reply.status == HTTPStatus.TOO_MANY_REQUESTS
                and waited + seconds <= THROTTLED_SECONDS
            ):
                waited += seconds
                time.sleep(seconds)
            else:
                # Not by a variable, which would tie all that the callers hold into a cycle.
                raise refusal(reply.status, said, seconds)

    @contextmanager
    def _answering(self) -> Iterator[None]:
        try:
            yield
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise no_answer(self.host, error) from None

    def _open(self) -> None:
        self._credentials = credentials.load(self._context, in_pod=self._in_pod)
        self._connect()

    def _connect(self) -> None:
        try:
            self._pool = _pool(self._credentials.configuration)
        except (OSError, ValueError) as error:
            raise no_answer(self.host, error) from None

    def _send(
        self, method: str, target: str, headers: dict[str, str], body: Any, read_seconds: float
    ) -> urllib3.BaseHTTPResponse:
        configuration, impersonation = self._credentials
        sent = urllib3.HTTPHeaderDict(impersonation)  # It sends each group on a line of its own.
        sent.update({**headers, "Accept-Encoding": "gzip", "User-Agent": "queuewarden"})
        for auth in configuration.auth_settings().values():
            sent[auth["key"]] = auth["value"].strip()
        return self._pool.request(
            method,
            configuration.host + target,
            headers=sent,
            json=body,
            timeout=urllib3.Timeout(connect=CONNECT_SECONDS, read=read_seconds),
            preload_content=False,
        )


def _pool(configuration: Any) -> urllib3.PoolManager:
    from kubernetes.client.rest import RESTClientObject

    configuration.retries = False  # The next sync is the retry.
    if configuration.proxy:
        # As with kubectl, the proxy resolves the name, which may be known only behind it.
        configuration.proxy = configuration.proxy.replace("socks5://", "socks5h://", 1)
    pool: urllib3.PoolManager = RESTClientObject(configuration).pool_manager
    if configuration.verify_ssl:
        tls = urllib3.util.create_urllib3_context()
        # Go's rules. Python 3.13's strict ones refuse a certificate that lacks an Authority Key
        # Identifier, as those of clusters made before Kubernetes 1.17 do.
        tls.verify_flags = (
            tls.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
        )
        if not configuration.ssl_ca_cert:
            tls.load_default_certs()
        pool.connection_pool_kw["ssl_context"] = tls
    else:
        urllib3.disable_warnings(urllib3.exceptions.InsecureRequestWarning)  # one for each call
        _warn_once_unverified(configuration.host)
    return pool


@cache
def _warn_once_unverified(host: str) -> None:
    logger.warning("The certificate of %s is not checked: insecure-skip-tls-verify is set.", host)


def _retry_after(reply: urllib3.BaseHTTPResponse) -> float:
    """Kubernetes gives it in seconds, never as a date."""
    seconds = reply.headers.get("Retry-After", "")
    return min(max(float(seconds), 1.0), 3600.0) if seconds.isdecimal() else 1.0


def connect(context: str = "", *, in_pod: bool = False) -> AbstractContextManager[KubeClient]:
    """Through a context of the kubeconfig (by default its current one), or the pod's account."""
    return closing(KubeClient(context, in_pod=in_pod))
