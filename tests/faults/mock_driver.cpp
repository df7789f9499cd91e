// Gives the shim a libcuda-real.so to link against.
