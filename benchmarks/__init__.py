"""Benchmarks, each run as `python -m benchmarks.NAME [--quick]`. Each prints Markdown.

Contenders must agree before they are timed, take turns within one run, and are reported as ratios of medians, because
absolute times on a shared machine swing by half.
"""
