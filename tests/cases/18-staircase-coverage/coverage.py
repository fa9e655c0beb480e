"""How often the 95% interval holds the true threshold, in 1,000 two-down one-up tracks."""

import numpy as np
from scipy.special import ndtr, ndtri

from earwitness import stats

rng, threshold, held = np.random.default_rng(0), 60.0, []
for _ in range(1000):
    level, run, levels, correct = 240.0, 0, [], []
    for _ in range(60):
        right = rng.random() < 0.5 + 0.49 * ndtr(np.log(level / threshold) / 0.8 + ndtri((0.5**0.5 - 0.5) / 0.49))
        levels.append(level)
        correct.append(right)
        run = run + 1 if right else 0
        if not right:
            level *= 2**0.5
        elif run == 2:
            level, run = level / 2**0.5, 0
    fit = stats.fit_psychometric(np.round(levels, 3), correct, logarithmic=True)
    held.append(fit.ci_low <= threshold <= fit.ci_high)
print(np.mean(held))
