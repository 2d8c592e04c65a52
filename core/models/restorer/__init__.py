"""WonderFree's learned restorers."""

VIDEO_MARK = "restorer.json"  # Written last, and missing from Stable Video Diffusion itself.
