"""The network compiler, the feature path's C and the firmware build."""
