"""Hand the requirement lists in settings.ini to setuptools. All other metadata is in pyproject.toml."""

from configparser import ConfigParser

from setuptools import setup

config = ConfigParser()
config.read("settings.ini", encoding="utf-8")
lists = {name: value.split() for name, value in config["DEFAULT"].items()}
setup(
    install_requires=lists.pop("requirements"),
    extras_require={name.removesuffix("_requirements"): value for name, value in lists.items()},
)
