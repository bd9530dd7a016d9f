// Complex numbers, each moved as one 16-byte access.
#pragma once

using Complex = double2;

__device__ inline Complex operator+(Complex a, Complex b) { return {a.x + b.x, a.y + b.y}; }
__device__ inline Complex operator-(Complex a, Complex b) { return {a.x - b.x, a.y - b.y}; }
__device__ inline Complex operator*(double a, Complex b) { return {a * b.x, a * b.y}; }
__device__ inline Complex operator*(Complex a, Complex b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}
__device__ inline Complex conjugate(Complex a) { return {a.x, -a.y}; }
