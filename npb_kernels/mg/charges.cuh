// The right-hand side: -1 at ten points, +1 at ten others and zero elsewhere.
#pragma once

constexpr int kChargesOfEachSign = 10, kCharges = 2 * kChargesOfEachSign;

struct alignas(16) Charge {
  int x, y, z, sign;
};
