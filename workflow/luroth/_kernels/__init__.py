"""Private SIMD inner loops, compiled by Numba. Call them through `luroth.neuron.search`."""
