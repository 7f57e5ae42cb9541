from testbeam.models.model import Model, Point, find_model, models, parse_point

__all__ = ["Model", "Point", "find_model", "models", "parse_point"]
