"""A loopback stand-in for AWS's front door.

It passes each call to an emulator, mends the answer where the emulator differs from AWS,
logs who called, and records writes as CloudTrail does. It knows nothing of Aftercare.
"""

from relay.messages import Call, Json
from relay.server import Relay

__all__ = ["Call", "Json", "Relay"]
