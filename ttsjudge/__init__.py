"""Batch scoring for text-to-speech. The HTTP client is `ttsjudge.client.Client`."""

__version__ = "0.1.0"
