"""WonderFree: render new views, restore them, fit the world to them."""
