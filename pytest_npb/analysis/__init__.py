"""Every choice among results, every verdict and every ratio, each computed once."""
