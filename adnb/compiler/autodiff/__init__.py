"""Derivatives of IR, which are IR again."""
