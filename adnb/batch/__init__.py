"""The work of the command line: notebooks that are built, run and swept with nobody watching."""

# No module here imports NumPy, papermill or Dask before it must: a kernel should be starting while they load.
