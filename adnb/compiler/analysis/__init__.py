"""Facts about IR, which change nothing: loops, aliasing, effects, bounds, dependence, activity."""
