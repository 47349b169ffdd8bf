"""The parts of `data.frames`: a file becomes a `Grid` of cells, whose columns then get types."""
