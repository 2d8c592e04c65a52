"""What each stored step depends on beside its inputs."""

from ..protocols import Models
from ..storage.world import Method


def method_of(models: Models, step: str) -> Method:
    return Method(2, "0")
