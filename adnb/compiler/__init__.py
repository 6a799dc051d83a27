"""From loma source to C. Nothing here does I/O, beyond the back end reading its own headers."""
