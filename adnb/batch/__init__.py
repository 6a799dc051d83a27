"""The command line's subcommands: building, running and sweeping notebooks without a browser."""

# NumPy, papermill and Dask are imported as late as possible, so that the kernel starts while they load.
