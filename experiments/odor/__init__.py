"""The odor-guided choice experiment and the findings of Takahashi et al. 2011."""
