"""SphericalDreamer: long 3D worlds from panoramas or a prompt."""
