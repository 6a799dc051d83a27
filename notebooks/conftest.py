def pytest_collectstart(collector):
    """Each HTML output has a plain-text twin. nbval compares that, which is the one that sanitize.cfg can read."""
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html",)
