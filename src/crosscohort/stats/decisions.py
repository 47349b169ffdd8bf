"""What held-out predictions are worth at a prevalence other than the sample's."""

import numpy as np
from scipy.special import expit, logit


def predictive_values(
    sensitivity: float, specificity: float, prevalence: float
) -> tuple[float, float]:
    """PPV and NPV by Bayes' rule, assuming that sensitivity and specificity carry over."""
    found, missed = sensitivity * prevalence, (1 - sensitivity) * prevalence
    cleared, alarmed = specificity * (1 - prevalence), (1 - specificity) * (1 - prevalence)
    return found / (found + alarmed), cleared / (cleared + missed)


def at_prevalence(probability: np.ndarray, sample: float, target: float) -> np.ndarray:
    """Move probabilities from one prevalence to another. Nothing is refitted."""
    return expit(logit(probability) - logit(sample) + logit(target))


def net_benefit(
    positive: np.ndarray, probability: np.ndarray, thresholds: np.ndarray, prevalence: float
) -> np.ndarray:
    """True positives per person, less false ones weighted by the odds of each threshold."""

    def share_treated(scores: np.ndarray) -> np.ndarray:
        return 1 - np.searchsorted(np.sort(scores), thresholds) / len(scores)

    harm = share_treated(probability[~positive]) * (1 - prevalence) * thresholds / (1 - thresholds)
    return share_treated(probability[positive]) * prevalence - harm
