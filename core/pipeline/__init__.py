"""The paper's stages: I building blocks, II fusion, III assembly."""
