import configparser

from support import ROOT


def test_every_package_is_listed_for_the_wheel():
    settings = configparser.ConfigParser()
    settings.read(ROOT / "setup.cfg")
    found = [path for n in range(4) for path in (ROOT / "inner_os").glob("*/" * n + "__init__.py")]
    packages = {".".join(path.parent.relative_to(ROOT).parts) for path in found}
    assert set(settings["options"]["packages"].split()) == packages
