"""The experiments of the CENS and Luzon Strait papers."""
