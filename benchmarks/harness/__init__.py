"""What every benchmark needs: options, timing, other processes, memory, agreement and tables."""
