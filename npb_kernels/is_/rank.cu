#include "is_/count.cuh"
#include "is_/sort.cuh"
