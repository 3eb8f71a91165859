"""Passes over the data, on threads, processes or a Dask cluster."""
