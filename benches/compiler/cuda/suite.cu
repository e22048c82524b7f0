// The whole CUDA C++ side, as one module.
#include "compute.cu"
#include "grids.cu"
#include "rays.cu"
#include "rows.cu"
#include "twins.cu"
