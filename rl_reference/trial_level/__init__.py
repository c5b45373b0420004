"""Models that learn once a trial (Huang & Grabenhorst 2021): simulated, scored and fitted."""
