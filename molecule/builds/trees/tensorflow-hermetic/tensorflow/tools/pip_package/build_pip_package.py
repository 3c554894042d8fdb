"""Needs no package, as upstream's gets its own from Bazel."""

import os
import sys
import zipfile

path, *files = sys.argv[1:]
name, version, tag = os.path.basename(path).removesuffix(".whl").split("-", 2)
about = f"{name}-{version}.dist-info"
with zipfile.ZipFile(path, "w") as wheel:
    for file in files:
        wheel.write(file, f"tensorflow/{os.path.basename(file)}")
    wheel.writestr(
        f"{about}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\nRequires-Dist: six\n"
    )
    wheel.writestr(f"{about}/WHEEL", f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: {tag}\n")
    wheel.writestr(f"{about}/RECORD", "".join(f"{each},,\n" for each in [*wheel.namelist(), f"{about}/RECORD"]))
