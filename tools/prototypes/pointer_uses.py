"""Decides how far a library function reaches through each pointer.

A claim lets a stack object be split from its neighbours, so a false one gives wrong C. Only strings are trusted by
default; every other claim comes from the header's own words or from the lists here.
"""

import re
from typing import NamedTuple

from c_types import CType, Member


class PointerUse(NamedTuple):
    bytes: int = 0
    length_in: int = 0
    forward_only: bool = False
    kept: bool = False
    only_returned: bool = False


class Declared(NamedTuple):
    """What a header says about a parameter besides its type."""

    is_array: bool = False
    array_bytes: int = 0
    length_in: int = 0  # from the access attribute, which counts elements


# Functions that hold on to a pointer after they return, or hand it to the kernel or another thread to hold.
KEEPERS = re.compile(
    r"putenv|openlog|setv?buf(fer)?|strtok|fmemopen|open_w?memstream|(init|set)state(_r)?|hsearch(_r)?|addseverity"
    r"|.*getopt.*|getsubopt|argp_.*|_?obstack.*|__obstack.*|(aio|lio)_.*|getaddrinfo_a|sigaltstack|.*context|ptrace"
    r"|pthread_(attr_setstack.*|setspecific|exit)|re_.*|wordexp|mount|shmat|mmap(64)?|mremap|_*cxa_.*|_Z.*|_Unwind.*"
    r"|__libc_start_main|fts(64)?_.*|ns_.*|_*res_.*|_*dn_.*")

# Structs of which functions take exactly one, unless the parameter is declared as an array, and do not keep.
SINGLE_STRUCTS = re.compile(
    r"struct (stat(64|x)?|statv?fs(64)?|time(spec|val|zone|b|x)|tms?|itimer(val|spec)|utimbuf|termios|winsize"
    r"|sigaction|rlimit(64)?|rusage|utsname|sysinfo|sched_param|__jmp_buf_tag|passwd|group|spwd|addrinfo|mallinfo2?)"
    r"|sigset_t|siginfo_t|mbstate_t|fpos(64)?_t|fenv_t|regex_t|l?l?div_t|Dl_info|pthread_(mutex|cond)attr_t")

# Names that glibc gives to parameters which point to one number or one pointer.
SINGLE_SCALARS = frozenset("""
    endptr lineptr n save_ptr stringp ptr memptr result resbufp pai ifap namelist thread_return newthread stat_loc
    timer when len addr_len optlen exponent iptr quo sinx cosx signgamp pwc pc16 pc32 src inbuf outbuf inbytesleft
    outbytesleft longind sig pid key oldstate oldtype seed decpt sign ruid euid suid rgid egid sgid h_errnop ngroups
    amaster aslave offset stacksize clock_id timerid
""".split())

# Parameter -> the parameter that bounds it in bytes, counting from 1; 0 for a plain buffer with no such bound.
BUFFERS = {
    r"(__)?(memcpy|memmove|mempcpy|strncpy|stpncpy)(_chk)?|_*memcmp(eq)?|bcmp|bcopy|strncmp|strncasecmp": {1: 3, 2: 3},
    r"(__)?memset(_chk)?|memr?chr": {1: 3},
    r"(__)?(explicit_)?bzero(_chk)?|strnlen|strndup|(__)?v?snprintf(_chk)?|strftime(_l)?|getrandom": {1: 2},
    r"(__)?(fgets|fgets_unlocked|getcwd)": {1: 2},
    r"__fgets(_unlocked)?_chk": {1: 3},
    r"(__)?(p?read|p?write|recv|recvfrom|send|sendto|readlink)(64)?(_chk)?": {2: 3},
    r"(__)?(fread|fwrite)(_unlocked)?(_chk)?|rawmemchr": {1: 0},
    r"memmem": {1: 2, 3: 4},
    r"bind|connect": {2: 3},
    r"setsockopt": {4: 5},
    r"getsockopt": {4: 0},
    r"accept4?|getsockname|getpeername|inet_ntop": {2: 0},
    r"inet_pton": {3: 0},
    r"(__)?p?poll(_chk)?": {1: 0},
    r"p?select": {2: 0, 3: 0, 4: 0},
    r"p?(read|write)v(64)?|sendmsg|recvmsg|epoll_p?wait": {2: 0},
    r"regexec": {4: 0},
}
BUFFER_PATTERNS = [(re.compile(pattern), bounds) for pattern, bounds in BUFFERS.items()]

# These give new or static memory, and never one of their arguments.
FRESH_RESULTS = re.compile(
    r"_*(str|wcs)n?dup|(secure_)?getenv|setlocale|(bind)?textdomain|bind_textdomain_codeset|canonicalize_file_name"
    r"|dlv?sym|dlopen|iconv_open|asctime|ctime|getpass")
# Where a function returns a pointer into its first argument only.
RETURNS_FIRST = re.compile(r"(__)?(w?mem(p?cpy|move|set|mem)|(st[rp]|wc[sp])n?(cpy|cat)|str(case)?str|strpbrk)(_chk)?")
# These take a pointer to a pointer, and put new memory there.
ALLOCATES = re.compile(r"_*v?asprintf(_chk)?|getaddrinfo|exec.*|posix_spawnp?|scandir(64)?")


def is_text(ctype: CType) -> bool:
    return ctype.kind == "INTEGER" and (ctype.size == 1 or ctype.name in ("wchar_t", "char16_t", "char32_t"))


def may_point_into(pointer: CType | None, target: CType) -> bool:
    """Whether a value of this type could be a pointer into an object of type `target`."""
    if not pointer or pointer.kind != "POINTER" or not pointer.target:
        return False
    pointee = pointer.target
    return pointee.kind == "VOID" or pointee.name == target.name or (is_text(pointee) and target.kind == "VOID")


def is_stored(name: str, function: CType, target: CType) -> bool:
    """Whether another parameter offers a place to leave the pointer, or a callback to give it to."""
    for other in function.parameters:
        place = other.type.target
        if place and place.kind == "FUNCTION":
            return True
        if place and not place.is_const and not ALLOCATES.fullmatch(name) and may_point_into(place, target):
            return True
    # The reentrant look-ups fill a struct with pointers into the caller's buffer.
    return name.endswith("_r") and is_text(target) and not target.is_const


def extent(name: str, position: int, parameter: Member, declared: Declared) -> PointerUse | None:
    """None if nothing is known about how the pointer is used."""
    target = parameter.type.target
    assert target
    for pattern, bounds in BUFFER_PATTERNS:
        if position in bounds and pattern.fullmatch(name):
            return PointerUse(length_in=bounds[position])
    if declared.length_in:
        return PointerUse(length_in=declared.length_in if target.size <= 1 else 0)
    if is_text(target) and (declared.is_array or parameter.name not in ("pwc", "pc16", "pc32")):
        return PointerUse()
    if declared.is_array:
        return PointerUse(bytes=declared.array_bytes)
    if target.kind == "STRUCT":
        return PointerUse(bytes=target.size) if SINGLE_STRUCTS.fullmatch(target.name) else None
    return PointerUse(bytes=target.size) if target.size and parameter.name in SINGLE_SCALARS else None


def pointer_use(name: str, function: CType, index: int, declared: Declared) -> PointerUse:
    parameter = function.parameters[index]
    target = parameter.type.target
    if parameter.type.kind != "POINTER" or not target:
        return PointerUse()
    use = extent(name, index + 1, parameter, declared)
    if use is None or KEEPERS.fullmatch(name):
        return PointerUse(forward_only=target.kind != "VOID", kept=True)
    stored = is_stored(name, function, target)
    returned = may_point_into(function.target, target) and not FRESH_RESULTS.fullmatch(name)
    if index > 0 and RETURNS_FIRST.fullmatch(name):
        returned = False
    return use._replace(forward_only=True, kept=stored or returned, only_returned=returned and not stored)
