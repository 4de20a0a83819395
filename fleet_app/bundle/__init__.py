"""The offline bundle: everything that a unit installs, gathered at the desk."""
