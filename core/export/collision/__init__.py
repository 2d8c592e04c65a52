"""What a game needs beside the picture: things to stand on and bump into, a fence, and spawn points."""
