"""Score forecasts against observations: backtests, significance and tuning."""
