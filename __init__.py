"""SphericalDreamer: long 3D worlds from panoramas or a prompt."""


# The worker imports this package too, where there is no bpy.
def register() -> None:
    from .sphericaldreamer_addon import registration

    registration.register()


def unregister() -> None:
    from .sphericaldreamer_addon import registration

    registration.unregister()
