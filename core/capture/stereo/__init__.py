"""Correct each station's monocular depth by multi-view stereo with its neighbours. See docs/method.md."""
