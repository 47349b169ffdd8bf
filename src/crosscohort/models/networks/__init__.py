"""HyenaDNA and SetBERT, trained on a run's reads. They need the `deep` extra."""

ENABLE = 'The sequence networks need the `deep` extra: pip install ".[deep]"'
