"""A run in the formats of real recordings: NWB files, and pynapple and Neo objects."""
