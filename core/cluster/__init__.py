"""Models that run on a Dask cluster. `connection` and `machine` import no Dask."""
