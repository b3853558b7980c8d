"""A Sphinx extension: with the repository's address, pages get buttons for it, Colab and Binder."""

import os

from sphinx.application import Sphinx
from sphinx.config import Config


def add_buttons(app: Sphinx, config: Config) -> None:
    if address := os.environ.get("BOOK_REPOSITORY", "").strip().removesuffix("/"):
        config.html_theme_options |= {
            "repository_url": address.removesuffix(".git"),
            "repository_branch": "main",
            "use_repository_button": True,
            "launch_buttons": {
                "notebook_interface": "jupyterlab",
                "binderhub_url": "https://mybinder.org",
                "colab_url": "https://colab.research.google.com",
            },
        }


def setup(app: Sphinx) -> dict[str, bool]:
    app.connect("config-inited", add_buttons)
    return {"parallel_read_safe": True}
