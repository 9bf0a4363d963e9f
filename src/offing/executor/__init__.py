"""Run work in tiles, in threads or on a Dask cluster, and keep large arrays on disk."""
