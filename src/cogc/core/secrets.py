"""The released import path of the secret detector, which lives in `cogc.text.secrets`."""

from cogc.text.secrets import REDACTED, has_secret, redact

__all__ = ["REDACTED", "has_secret", "redact"]
