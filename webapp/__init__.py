"""The pages and the JSON API. Routes parse, call a project, and render."""

from .app import create_app

__all__ = ["create_app"]
