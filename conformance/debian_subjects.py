"""The Debian packages that go round the trip, and the tests that each is put to."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import corpus
from round_trip import Configuration

WORKLOADS = Path(__file__).resolve().parent / "workloads"


@dataclass(frozen=True)
class Case:
    name: str
    script: str
    programs: tuple[str, ...] = ()  # those that it is about, where a package has many
    checks_itself: bool = False  # only its exit status counts


@dataclass(frozen=True)
class Subject:
    name: str
    packages: list[str]  # every ELF file in them is rebuilt, unless `only` names some
    cases: list[Case]
    folders: dict[str, Path] = field(default_factory=dict)
    only: list[str] = field(default_factory=list)
    seconds: int = 120
    own_build: tuple[str, str, Configuration] | None = None  # the only file to rebuild, as debian_builds makes it


def limits() -> Iterator[str]:
    """What coreutils' tests learn from getlimits, a helper that Debian does not ship."""
    signed = {"CHAR": 8, "SCHAR": 8, "SHRT": 16, "INT": 32, "LONG": 64, "SSIZE": 64, "TIME_T": 64, "PID_T": 32,
              "OFF_T": 64, "INTMAX": 64}
    unsigned = {"UCHAR": 8, "UINT": 32, "ULONG": 64, "SIZE": 64, "UID_T": 32, "GID_T": 32, "UINTMAX": 64}
    for name, bits in signed.items():
        end = 1 << bits - 1
        yield f"{name}_MAX={end - 1}\n{name}_OFLOW={end}\n{name}_MIN={-end}\n{name}_UFLOW={-end - 1}"
    for name, bits in unsigned.items():
        yield f"{name}_MAX={(1 << bits) - 1}\n{name}_OFLOW={1 << bits}"
    yield "FLT_MIN=1.1754944e-38\nFLT_MAX=3.4028235e+38\nDBL_MIN=2.2250738585072014e-308"
    yield "DBL_MAX=1.7976931348623157e+308\nLDBL_MIN=3.3621031431120935063e-4932\nLDBL_MAX=1.189731495357231765e+4932"


def version_of(source: Path) -> str:
    script = (source / "configure").read_text(errors="replace")
    return str(re.findall(r"^PACKAGE_VERSION='(.*)'", script, re.MULTILINE)[0])


def automake_environment(source: Path, programs: list[str]) -> str:
    version = version_of(source)
    return (f"export VERSION={version} PACKAGE_VERSION={version} built_programs='{' '.join(programs)}' fail=0 "
            "abs_top_builddir=/tmp/work abs_top_srcdir=/tmp/source top_srcdir=/tmp/source CC=gcc AWK=awk GREP=grep "
            "EGREP='grep -E' EXEEXT= MAKE=make PERL=perl SHELL=/bin/sh TMPDIR=/tmp host_os=linux-gnu "
            "host_triplet=x86_64-pc-linux-gnu LOCALE_FR=none LOCALE_FR_UTF8=none\n")


def coreutils() -> Subject:
    def make_helpers(folder: Path) -> None:
        (folder / "getlimits").write_text("#!/bin/sh\necho '" + "\n".join(limits()) + "'\n")
        (folder / "getlimits").chmod(0o755)
        features = ("HAVE_OPENAT HAVE_UTIMENSAT HAVE_LUTIMES HAVE_LINKAT USE_XATTR USE_ACL HAVE_INOTIFY "
                    "HAVE_PTHREAD_T HAVE_MNTENT_H HAVE_GETMNTENT")
        (folder / "config.h").write_text("".join(f"#define {name} 1\n" for name in features.split()))

    source = corpus.source_package("coreutils")
    programs = [path.name for path in corpus.elf_files(corpus.binary_package("coreutils")) if path.suffix != ".so"]
    setup = automake_environment(source, [name.replace("install", "ginstall") for name in programs]) + (
        "export srcdir=/tmp/source abs_srcdir=/tmp/source CONFIG_HEADER=/tmp/helpers/config.h\n"
        "/bin/mkdir -p src tests/misc; /bin/ln -s /tmp/bin/* /tmp/helpers/getlimits src\n"
        "/bin/ln -s /tmp/bin/install src/ginstall; PATH=/tmp/work/src:$PATH\n")
    cases = []
    for path in sorted(path for suffix in ("sh", "pl", "xpl") for path in source.glob(f"tests/*/*.{suffix}")):
        name, text = str(path.relative_to(source)), path.read_text(errors="replace")
        if path.parent.name == "factor" or re.search(r"^\s*require_root_", text, re.MULTILINE):
            continue
        perl = f"perl {'-T' * (path.suffix == '.xpl')} -w -I$srcdir/tests -MCuSkip -MCoreutils '-MCuTmpdir qw(test)'"
        named = re.findall(r"""(?:^print_ver_ |my \$prog = ['"])([\w ]+)""", text, re.MULTILINE)
        about = {*" ".join(named).replace("ginstall", "install").split(), path.parent.name, path.stem}
        cases.append(Case(name, f"{setup}{'/bin/sh' if path.suffix == '.sh' else perl} $srcdir/{name} 9>&2",
                          tuple(sorted(about & set(programs))), checks_itself=True))
    return Subject("coreutils", ["coreutils"], [*cases, *workload("coreutils").cases],
                   {"source": source, "helpers": corpus.cached("coreutils-helpers", make_helpers)})


def gzip() -> Subject:
    source = corpus.source_package("gzip")
    scripts = [path.name for path in sorted((corpus.binary_package("gzip") / "bin").iterdir())]
    setup = automake_environment(source, [name for name in scripts if name != "uncompress"]) + (
        "export srcdir=/tmp/source/tests abs_srcdir=/tmp/source/tests PACKAGE_BUGREPORT=bug-gzip@gnu.org\n"
        "ln -s /tmp/bin/gzip .; mkdir tests; cd tests\n")
    cases = [Case(path.name, f"{setup}sh $srcdir/{path.name} 9>&2", checks_itself=True)
             for path in sorted((source / "tests").iterdir())
             if "." not in path.name and path.name != "list-big"]  # which writes 4 GiB
    return Subject("gzip", ["gzip"], [*cases, *workload("gzip").cases], {"source": source})


def bzip2() -> Subject:
    cases = [Case(f"sample{i}", f"bzip2 -{i} </tmp/source/sample{i}.ref | cmp - /tmp/source/sample{i}.bz2 && "
                  f"bzip2 -d{'s' * (i == 3)} </tmp/source/sample{i}.bz2 | cmp - /tmp/source/sample{i}.ref",
                  checks_itself=True) for i in (1, 2, 3)]
    return Subject("bzip2", ["bzip2", "libbz2-1.0"], [*cases, *workload("bzip2").cases],
                   {"source": corpus.source_package("bzip2")})


def bash() -> Subject:
    """Each script prints how the shell's output differs from what upstream expects, so its output is compared."""
    def make_helpers(folder: Path) -> None:
        (folder / "bashansi.h").write_text("#include <stdlib.h>\n#include <string.h>\n")
        for name in ("recho", "zecho", "printenv", "xcase"):
            corpus.run(["gcc", "-w", f"-I{folder}", "-DHAVE_UNISTD_H", source / f"support/{name}.c",
                        "-o", folder / name])

    source = corpus.source_package("bash")
    setup = ("cp -r /tmp/source/tests .; cd tests; chmod -R u+w .\nexport THIS_SH=/tmp/bin/bash TMPDIR=/tmp "
             "BASH_TSTOUT=/tmp/output BUILD_DIR=/tmp/source PATH=.:/tmp/helpers:$PATH; unset LC_ALL TZ\n")
    cases = [Case(path.name, f"{setup}sh {path.name}") for path in sorted(source.glob("tests/run-*"))
             if path.name not in ("run-all", "run-minimal")]
    return Subject("bash", ["bash"], cases, {"source": source, "helpers": corpus.cached("bash-helpers", make_helpers)},
                   only=["bash"], seconds=300)


def read_workloads(path: Path) -> list[Subject]:
    """A line `#: PACKAGE... [: FILE...]` starts each subject. The rest is the script whose output is compared."""
    prologue = (WORKLOADS / "inputs.sh").read_text()
    subjects = []
    for section in re.split(r"^#: ", path.read_text(), flags=re.MULTILINE)[1:]:
        heading, script = section.split("\n", 1)
        packages, _, only = (part.split() for part in heading.partition(":"))
        subjects.append(Subject(packages[0], packages, [Case("workload", prologue + script)],
                                {"workloads": WORKLOADS}, only))
    return subjects


def core_workloads() -> list[Subject]:
    return read_workloads(WORKLOADS / "core.sh")


def workload(name: str) -> Subject:
    return next(subject for subject in core_workloads() if subject.name == name)


CORE: dict[str, Callable[[], Subject]] = {
    "coreutils": coreutils, "gzip": gzip, "bzip2": bzip2, "lua5.4": lambda: workload("lua5.4"), "bash": bash,
    "sqlite3": lambda: workload("sqlite3")}


def batches() -> dict[str, list[Subject]]:
    return {path.stem: read_workloads(path) for path in sorted(WORKLOADS.glob("batch*.sh"))}
