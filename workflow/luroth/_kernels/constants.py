"""Constants that the kernels share with NumPy code. Imports no Numba."""

# Firing times are small integers, so mathematically equal cosines are common. Scores within this
# tolerance count as tied, so that rounding error does not decide between them.
TIE_TOLERANCE = 1e-12
