"""The systems that one bundle serves, as wheel tags and environment markers see them."""

from dataclasses import dataclass

from packaging.tags import Tag, compatible_tags, cpython_tags

OLDEST_GLIBC_MINOR = 5
OLD_TAG_NAMES = {17: "manylinux2014", 12: "manylinux2010", 5: "manylinux1"}


@dataclass(frozen=True)
class Target:
    system: str
    python_release: tuple[int, int, int]
    glibc_minor: int
    machine: str

    @property
    def python(self) -> str:
        return "{}.{}".format(*self.python_release)

    def __str__(self) -> str:
        return f"{self.system} (Python {self.python}, {self.machine})"

    def platforms(self) -> list[str]:
        names = []
        for minor in range(self.glibc_minor, OLDEST_GLIBC_MINOR - 1, -1):
            names.append(f"manylinux_2_{minor}")
            if minor in OLD_TAG_NAMES:
                names.append(OLD_TAG_NAMES[minor])
        return [f"{name}_{self.machine}" for name in names]

    def tags(self) -> list[Tag]:
        """Best first."""
        version, abi = self.python_release[:2], f"cp{self.python.replace('.', '')}"
        return [
            *cpython_tags(version, [abi], self.platforms()),
            *compatible_tags(version, abi, self.platforms()),
        ]

    def environment(self) -> dict[str, str]:
        """Every marker: one left out would take the desk's value."""
        full_version = ".".join(map(str, self.python_release))
        return {
            "implementation_name": "cpython",
            "implementation_version": full_version,
            "os_name": "posix",
            "platform_machine": self.machine,
            "platform_python_implementation": "CPython",
            "platform_release": "",
            "platform_system": "Linux",
            "platform_version": "",
            "python_full_version": full_version,
            "python_version": self.python,
            "sys_platform": "linux",
        }


def targets_for(machine: str) -> list[Target]:
    return [Target("Bookworm", (3, 11, 2), 36, machine), Target("Trixie", (3, 13, 5), 41, machine)]
