"""The programs that the matching benchmark compares: Debian source packages, each compiled whole in several ways.

Each is linked into a program that exports nothing, with its functions in a shuffled order. Only the stripped copy is
shown to Decant; the other gives the truth.
"""

import random
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import corpus
from corpus import Build, Program


def have(*names: str) -> str:
    return "".join(f"#define HAVE_{name} 1\n" for name in names)


@dataclass(frozen=True)
class Package:
    """How to compile a package without running its own build. Paths are relative to its tree."""

    name: str
    sources: Sequence[str]  # patterns
    leave_out: str = "$^"  # a regular expression, for file names
    includes: Sequence[str] = ()
    defines: Sequence[str] = ()
    headers: Mapping[str, str] = field(default_factory=dict)  # that its configuration would write
    headers_from: tuple[str, str] | None = None  # or a binary package that holds them, and their folder


# Weights and thresholds are chosen on the first list only, and figures are reported on the second.
TUNING = [
    Package("zlib", ["*.c"], defines=["HAVE_UNISTD_H", "_LARGEFILE64_SOURCE=1"]),
    Package("lua5.4", ["src/*.c"], r"luac?\.c", defines=["LUA_USE_POSIX", "LUA_COMPAT_5_3"],
            headers={"lua5.4-deb-multiarch.h": '#define DEB_HOST_MULTIARCH "x86_64-linux-gnu"\n'}),
    Package("libyaml", ["src/*.c"], includes=["include"],
            defines=["YAML_VERSION_MAJOR=0", "YAML_VERSION_MINOR=2", "YAML_VERSION_PATCH=5",
                     'YAML_VERSION_STRING="0.2.5"']),
    Package("libpng1.6", ["png*.c"], r"pngtest\.c", includes=["../../zlib/tree"],
            headers={"pnglibconf.h": '#include "scripts/pnglibconf.h.prebuilt"\n'}),
    Package("cjson", ["cJSON*.c"]),
    Package("chipmunk", ["src/*.c"], r"cpHastySpace\.c", includes=["include"], defines=["NDEBUG"]),
    Package("mbedtls", ["library/*.c"], includes=["include", "library"]),
    Package("freetype", ["src/base/ftbase.c", "src/base/ftdebug.c", "src/base/ftsystem.c",
                         "src/truetype/truetype.c", "src/sfnt/sfnt.c", "src/type1/type1.c", "src/cff/cff.c",
                         "src/psaux/psaux.c", "src/smooth/smooth.c"],
            includes=["include"], defines=["FT2_BUILD_LIBRARY"]),
]
REPORTED = [
    Package("expat", ["expat/lib/xml*.c"], r"xmltok_.*", headers={"expat_config.h": (
        "#define BYTEORDER 1234\n#define XML_NS 1\n#define XML_DTD 1\n#define XML_GE 1\n"
        "#define XML_CONTEXT_BYTES 1024\n#define XML_DEV_URANDOM 1\n")}),
    Package("mujs", ["js*.c", "regexp.c", "utf.c"]),
    Package("jansson", ["src/*.c"], includes=["android"], defines=["HAVE_STDINT_H", "HAVE_UNISTD_H"],
            headers={"jansson_private_config.h": ""}),
    Package("nghttp2", ["lib/*.c"], includes=["lib/includes"], defines=["HAVE_ARPA_INET_H", "HAVE_TIME_H"],
            headers={"nghttp2/nghttp2ver.h": '#define NGHTTP2_VERSION "1"\n#define NGHTTP2_VERSION_NUM 1\n'}),
    Package("libuv1", ["src/*.c", "src/unix/*.c"],
            r"(aix|bsd|cygwin|darwin|freebsd|fsevents|haiku|hurd|ibmi|kqueue|netbsd|no-|openbsd|os390|posix-|pthread-"
            r"|qnx|random-getentropy|sunos|sysinfo).*", includes=["include", "src"],
            defines=["_GNU_SOURCE", "_FILE_OFFSET_BITS=64"]),
    Package("libxml2", ["*.c"], r"(test|run|trio|xmllint|xmlcatalog|xzlib|nano).*", includes=["include"],
            headers_from=("libxml2-dev", "usr/include/libxml2"),
            headers={"config.h": "#include <libxml/xmlversion.h>\n#define ICONV_CONST\n#define ATTRIBUTE_DESTRUCTOR\n"
                     + "".join(f"#undef LIBXML_{part}_ENABLED\n" for part in ("LZMA", "ZLIB", "ICU", "FTP", "HTTP"))
                     + have("CTYPE_H", "DLFCN_H", "DLOPEN", "ERRNO_H", "FCNTL_H", "FLOAT_H", "LIMITS_H", "MATH_H",
                            "PTHREAD_H", "STAT", "STDARG_H", "STDINT_H", "STDLIB_H", "STRING_H", "SYS_STAT_H",
                            "SYS_TYPES_H", "TIME_H", "UNISTD_H", "VA_COPY") + "#define VA_COPY va_copy\n"}),
]


def flags(package: Package, tree: Path) -> list[str]:
    def write_headers(folder: Path) -> None:
        for name, text in package.headers.items():
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_text(text, encoding="utf-8")

    folders = [corpus.cached(f"match/headers/{package.name}", write_headers), tree]
    folders += [tree / name for name in package.includes]
    if package.headers_from:
        folders.append(corpus.binary_package(package.headers_from[0]) / package.headers_from[1])
    return ["-ffunction-sections", *(f"-I{folder}" for folder in folders), *(f"-D{name}" for name in package.defines)]


def sources(package: Package, tree: Path) -> list[Path]:
    found = {path.relative_to(tree) for pattern in package.sources for path in tree.glob(pattern)}
    return sorted(path for path in found if not re.fullmatch(package.leave_out, path.name))


def compile_file(package: Package, build: Build, tree: Path, source: Path, output: Path) -> None:
    corpus.run([*build.command(), *flags(package, tree), "-c", source, "-o", output], tree)


def objects(package: Package, build: Build) -> dict[Path, Path]:
    """The object file of each source file."""
    def object_of(source: Path) -> Path:
        return corpus.cached(f"match/objects/{package.name}/{build}/{source}",
                             lambda folder: compile_file(package, build, tree, source, folder / "code.o")) / "code.o"

    corpus.source_package("zlib")  # libpng includes its header
    tree = corpus.source_package(package.name)
    return {source: object_of(source) for source in sources(package, tree)}


def link_command(build: Build, files: Sequence[str | Path], seed: str) -> list[str | Path]:
    """Functions that a package leaves to others become imports. Only lld both shuffles and allows those."""
    main = corpus.empty_main()
    return [*build.command(), main, *files, "-lm", "-fuse-ld=lld", "-Wl,--unresolved-symbols=ignore-all",
            f"-Wl,--shuffle-sections=.text*={random.Random(seed).randrange(1, 1 << 30)}"]


def program(package: Package, build: Build) -> Program:
    return corpus.link(f"shuffled-{package.name}", str(build),
                       lambda: link_command(build, list(objects(package, build).values()), f"{package.name} {build}"))


def combined(name: str, build: Build, files: Sequence[str | Path]) -> Program:
    """Any objects and archives as one program. They may define a name twice, or refer to data that none defines."""
    return corpus.link(name, str(build), lambda: [
        *link_command(build, files, f"{name} {build}"), "-Wl,--allow-multiple-definition,--noinhibit-exec"])


def filler() -> list[Program]:
    """Debian's own builds of other libraries, which bring the pool past 10,000 functions."""
    return [corpus.whole_archive("libsqlite3-dev", "libsqlite3.a")]


@dataclass(frozen=True)
class Function:
    size: int
    names: frozenset[str]  # in the source; a compiler may fold several functions into one
    is_fragment: bool  # the compiler split it from a function that is also there


def true_functions(path: Path) -> dict[int, Function]:
    """By address. A copy such as f.isra.0 is f, and so is f.part.0 where that is all that is left of f."""
    rows = [line.split() for line in corpus.run(["nm", "--defined-only", "--print-size", path]).splitlines()]
    symbols = [(int(row[0], 16), int(row[1], 16), row[3]) for row in rows
               if len(row) == 4 and row[2] in "tTwWi" and ".cold" not in row[3]]
    whole = {name.split(".")[0] for _, _, name in symbols if ".part." not in name}
    functions: dict[int, Function] = {}
    for address, size, name in symbols:
        stem = name.split(".")[0]
        aliases = functions[address].names if address in functions else frozenset()
        functions[address] = Function(size, aliases | {stem}, ".part." in name and stem in whole)
    return functions
