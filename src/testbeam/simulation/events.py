from testbeam.events.schema import Events, Floats, Ints, Mask, Sample, collection, transverse_vectors

__all__ = ["Events", "Floats", "Ints", "Mask", "Sample", "collection", "transverse_vectors"]
