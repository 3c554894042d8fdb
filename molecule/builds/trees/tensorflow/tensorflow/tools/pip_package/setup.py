from setuptools import Distribution, setup


class Binary(Distribution):
    def has_ext_modules(self):
        return True


with open("tensorflow/RELEASE") as file:
    setup(
        name="tensorflow",
        version=file.read().strip(),
        packages=["tensorflow"],
        package_data={"tensorflow": ["*.so", "RELEASE"]},
        install_requires=["six"],
        distclass=Binary,
    )
