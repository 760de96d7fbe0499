"""Variants, people, statistics, models and scores: types that check themselves and know no file."""
