"""A world's rocks, trees and chairs in Blender, kept in step with its folder."""
