"""PyTorch, whose build takes all its settings from environment variables."""

from __future__ import annotations

from ..versions import below
from .recipe import Needs, Recipe, Step, Workshop

FIRST_WITHOUT_SETUP_PY = "2.14"
FIRST_FOR_NUMPY_2 = "2.3"
# Without a LAPACK the build succeeds, and torch.linalg fails on the CPU.
BLAS = "OpenBLAS"


class PyTorch(Recipe):
    repository = "pytorch/pytorch"
    has_submodules = True

    def ref(self) -> str:
        return f"v{self.inputs.version}"

    def needs(self) -> Needs:
        has_openblas = self.inputs.options.get("BLAS", BLAS) == BLAS
        return Needs(
            disk_gb=20,
            # FlashAttention's kernels take up to 5 GB each, and most other files under 2.
            memory_per_job_mb=2048 if self.inputs.options.get("USE_FLASH_ATTENTION") == "0" else 5120,
            to_build={"apt": ["libopenblas-dev"], "dnf": ["openblas-devel"]} if has_openblas else {},
            to_run={"apt": ["libopenblas0", "libgomp1"], "dnf": ["openblas", "libgomp"]} if has_openblas else {},
            requirements=self._requirements(),
        )

    def steps(self, shop: Workshop) -> list[Step]:
        if self._has_setup_py:
            command = ["setup.py", "bdist_wheel", "--dist-dir", shop.output]
        else:
            command = ["-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check", "--outdir", shop.output]
        return [Step("compile", [shop.python, *command], {**self._settings(shop), **self.inputs.options})]

    @property
    def _has_setup_py(self) -> bool:
        return below(self.inputs.version, FIRST_WITHOUT_SETUP_PY)

    def _requirements(self) -> list[str]:
        # CMake 4 refuses the older submodules, and setuptools 82 has no pkg_resources.
        common = ["cmake<4", "ninja", "packaging", "pyyaml", "requests", "six", "typing-extensions"]
        if not self._has_setup_py:
            return [*common, "numpy", "build", "scikit-build-core>=1.0"]
        is_old = below(self.inputs.version, FIRST_FOR_NUMPY_2)
        backports = ['dataclasses; python_version == "3.6"', 'typing; python_version < "3"']
        return [*common, *backports, "wheel", *(["numpy<2", "setuptools<70"] if is_old else ["numpy", "setuptools<82"])]

    def _settings(self, shop: Workshop) -> dict[str, str]:
        inputs = self.inputs
        settings = {
            "PYTORCH_BUILD_VERSION": inputs.version,
            "PYTORCH_BUILD_NUMBER": "1",  # any higher one makes a post-release
            "TORCH_CUDA_ARCH_LIST": ";".join(shop.capabilities) + "+PTX",
            "MAX_JOBS": str(shop.jobs),
            "CUDAHOSTCXX": inputs.cxx,
            "BLAS": BLAS,
            "BUILD_TEST": "0",
            "USE_CUDA": "1",
            "USE_NATIVE_ARCH": "0",
            # The builder may have an MPI that the other nodes lack.
            "USE_MPI": "0",
            "USE_CUDNN": str(int(bool(inputs.cudnn))),
            "USE_NCCL": str(int(bool(inputs.nccl))),
            "USE_SYSTEM_NCCL": str(int(bool(inputs.nccl))),
        }
        for library, version in (("CUDNN", inputs.cudnn), ("NCCL", inputs.nccl)):
            if version:
                settings[f"{library}_INCLUDE_DIR"] = f"{inputs.toolkit}/include"
                settings[f"{library}_LIB_DIR"] = f"{inputs.toolkit}/lib64"
        return settings
