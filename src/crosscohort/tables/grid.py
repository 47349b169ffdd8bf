"""Cells of latitude and longitude, which stand in for cohorts in spatial data."""

import numpy as np

from crosscohort.errors import UserError


def grid_cells(latitude: np.ndarray, longitude: np.ndarray, degrees: float) -> np.ndarray:
    """Name each point's cell by its south-west corner."""
    latitude, longitude = np.asarray(latitude, float), np.asarray(longitude, float)
    if not (np.all(np.abs(latitude) <= 90) and np.all(np.abs(longitude) <= 360)):
        raise UserError("Coordinates must be decimal degrees, with latitudes from -90 to 90.")
    corners = np.floor(np.column_stack([latitude, longitude]) / degrees) * degrees
    return np.array([f"{south:.10g}, {west:.10g}" for south, west in corners], dtype=object)
