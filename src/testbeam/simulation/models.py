from testbeam.models.lookup import find_model, models, parse_point
from testbeam.models.model import Model, Point

__all__ = ["Model", "Point", "find_model", "models", "parse_point"]
