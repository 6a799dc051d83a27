"""The parts of `benchmarks.gradients`, in the order of use: contenders, heats, results, report and chart."""
