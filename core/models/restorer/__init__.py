"""WonderFree's video restorer, its training, and the features by which restored views are judged."""
