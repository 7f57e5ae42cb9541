"""Import paths of the first release. The code is in `events`, `models`, `generation` and `detectors`."""
