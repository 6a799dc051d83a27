"""Bytes under keys, on disk. Nothing here knows what the bytes are."""
