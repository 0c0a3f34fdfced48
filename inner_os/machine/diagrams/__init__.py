"""A machine as Mermaid, DOT or SVG."""
