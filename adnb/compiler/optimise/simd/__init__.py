"""Putting parallel loops on SIMD lanes and on threads."""
