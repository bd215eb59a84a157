"""What the cdp plugin reads of a pod."""

from manifests.schema.common import Metadata

COOLDOWN_KEY = "volcano.sh/cooldown-time"


def cooldown_of(metadata: Metadata) -> str:
    return metadata.labels.get(COOLDOWN_KEY, metadata.annotations.cooldown)
