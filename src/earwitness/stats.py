"""The statistics behind a report, for use on your own tables. See docs/statistics.md."""

from earwitness.analysis.agreement import accuracy_test, agreement_test, confusion_test
from earwitness.analysis.effect_tests import compare_effects, condition_tests
from earwitness.analysis.factors import factor_effects
from earwitness.analysis.identification import confusion_similarity, error_consistency, item_difficulty
from earwitness.analysis.inference import (
    Sample,
    adjusted,
    atypical_test,
    effect_size,
    equivalence_test,
    mean_test,
    single_case_test,
    verdict,
    welch_test,
)
from earwitness.analysis.power import equivalence_power, sample_sizes
from earwitness.analysis.resampling import difference_band
from earwitness.analysis.similarity import correlation, noise_ceiling, nrmse, profile_similarity
from earwitness.analysis.trial_level import d_prime, psychometric_fits, trial_model
from earwitness.analysis.within_listener import compare_with_listener, within_listener_test
from earwitness.tasks.naming import listener_summary
from earwitness.tasks.psychometric import fit_psychometric

__all__ = [
    "Sample",
    "accuracy_test",
    "adjusted",
    "agreement_test",
    "atypical_test",
    "compare_effects",
    "compare_with_listener",
    "condition_tests",
    "confusion_similarity",
    "confusion_test",
    "correlation",
    "d_prime",
    "difference_band",
    "effect_size",
    "equivalence_power",
    "equivalence_test",
    "error_consistency",
    "factor_effects",
    "fit_psychometric",
    "item_difficulty",
    "listener_summary",
    "mean_test",
    "noise_ceiling",
    "nrmse",
    "profile_similarity",
    "psychometric_fits",
    "sample_sizes",
    "single_case_test",
    "trial_model",
    "verdict",
    "welch_test",
    "within_listener_test",
]
