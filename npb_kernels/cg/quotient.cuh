#pragma once

// A tiny problem can converge exactly. Its remaining steps then change nothing.
__device__ inline double quotient(double a, double b) { return b == 0 ? 0 : a / b; }
