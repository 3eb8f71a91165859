"""From detector-level data to a spectrum at particle level, with its covariance."""
