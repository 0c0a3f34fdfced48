import configparser

from support import ROOT


def test_every_package_is_listed_for_the_wheel():
    settings = configparser.ConfigParser()
    settings.read(ROOT / "setup.cfg")
    found = [ROOT / "inner_os" / "__init__.py", *(ROOT / "inner_os").glob("*/__init__.py")]
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in found}
    assert set(settings["options"]["packages"].split()) == packages
