"""What profiles say about kernels: the analyses of the Cactus study, and of regressions."""
