/* The values are those of the kernel's and the C library's ABI, and the same on x86-64 and i386. */
#include "types/constants.h"

#include <string.h>

#define IS(name, value)                                                                                                \
    { #name, NULL, (uint32_t)(value) }
#define SET(set, joins, ...)                                                                                           \
    static const CMember set##_values[] = {__VA_ARGS__};                                                               \
    static const CType set = {                                                                                         \
        CTYPE_INTEGER, 4, "int", true, .members = set##_values, .count = COUNT_OF(set##_values), .is_flags = joins}

/* Among flags, one of several bits comes before its parts. */
SET(open_flags, true, IS(O_RDONLY, 0), IS(O_WRONLY, 1), IS(O_RDWR, 2), IS(O_CREAT, 0x40), IS(O_EXCL, 0x80),
    IS(O_NOCTTY, 0x100), IS(O_TRUNC, 0x200), IS(O_APPEND, 0x400), IS(O_NONBLOCK, 0x800), IS(O_SYNC, 0x101000),
    IS(O_DSYNC, 0x1000), IS(O_ASYNC, 0x2000), IS(O_DIRECT, 0x4000), IS(O_TMPFILE, 0x410000), IS(O_DIRECTORY, 0x10000),
    IS(O_NOFOLLOW, 0x20000), IS(O_NOATIME, 0x40000), IS(O_CLOEXEC, 0x80000), IS(O_PATH, 0x200000));
SET(access_modes, true, IS(F_OK, 0), IS(R_OK, 4), IS(W_OK, 2), IS(X_OK, 1));
SET(directories, false, IS(AT_FDCWD, -100));
SET(path_flags, true, IS(AT_SYMLINK_NOFOLLOW, 0x100), IS(AT_REMOVEDIR, 0x200), IS(AT_SYMLINK_FOLLOW, 0x400),
    IS(AT_NO_AUTOMOUNT, 0x800), IS(AT_EMPTY_PATH, 0x1000));
SET(origins, false, IS(SEEK_SET, 0), IS(SEEK_CUR, 1), IS(SEEK_END, 2), IS(SEEK_DATA, 3), IS(SEEK_HOLE, 4));
SET(file_controls, false, IS(F_DUPFD, 0), IS(F_GETFD, 1), IS(F_SETFD, 2), IS(F_GETFL, 3), IS(F_SETFL, 4),
    IS(F_GETLK, 5), IS(F_SETLK, 6), IS(F_SETLKW, 7), IS(F_SETOWN, 8), IS(F_GETOWN, 9), IS(F_DUPFD_CLOEXEC, 1030));
SET(locks, true, IS(LOCK_SH, 1), IS(LOCK_EX, 2), IS(LOCK_NB, 4), IS(LOCK_UN, 8));
SET(buffering, false, IS(_IOFBF, 0), IS(_IOLBF, 1), IS(_IONBF, 2));
SET(protections, true, IS(PROT_NONE, 0), IS(PROT_READ, 1), IS(PROT_WRITE, 2), IS(PROT_EXEC, 4));
SET(mappings, true, IS(MAP_SHARED, 1), IS(MAP_PRIVATE, 2), IS(MAP_FIXED, 0x10), IS(MAP_ANONYMOUS, 0x20),
    IS(MAP_32BIT, 0x40), IS(MAP_GROWSDOWN, 0x100), IS(MAP_LOCKED, 0x2000), IS(MAP_NORESERVE, 0x4000),
    IS(MAP_POPULATE, 0x8000), IS(MAP_STACK, 0x20000), IS(MAP_HUGETLB, 0x40000));
SET(advice, false, IS(MADV_NORMAL, 0), IS(MADV_RANDOM, 1), IS(MADV_SEQUENTIAL, 2), IS(MADV_WILLNEED, 3),
    IS(MADV_DONTNEED, 4), IS(MADV_FREE, 8), IS(MADV_HUGEPAGE, 14));
SET(signals, false, IS(SIGHUP, 1), IS(SIGINT, 2), IS(SIGQUIT, 3), IS(SIGILL, 4), IS(SIGTRAP, 5), IS(SIGABRT, 6),
    IS(SIGBUS, 7), IS(SIGFPE, 8), IS(SIGKILL, 9), IS(SIGUSR1, 10), IS(SIGSEGV, 11), IS(SIGUSR2, 12), IS(SIGPIPE, 13),
    IS(SIGALRM, 14), IS(SIGTERM, 15), IS(SIGCHLD, 17), IS(SIGCONT, 18), IS(SIGSTOP, 19), IS(SIGTSTP, 20),
    IS(SIGTTIN, 21), IS(SIGTTOU, 22), IS(SIGURG, 23), IS(SIGXCPU, 24), IS(SIGXFSZ, 25), IS(SIGVTALRM, 26),
    IS(SIGPROF, 27), IS(SIGWINCH, 28), IS(SIGIO, 29), IS(SIGPWR, 30), IS(SIGSYS, 31));
SET(masking, false, IS(SIG_BLOCK, 0), IS(SIG_UNBLOCK, 1), IS(SIG_SETMASK, 2));
SET(waiting, true, IS(WNOHANG, 1), IS(WUNTRACED, 2), IS(WCONTINUED, 8));
SET(categories, false, IS(LC_CTYPE, 0), IS(LC_NUMERIC, 1), IS(LC_TIME, 2), IS(LC_COLLATE, 3), IS(LC_MONETARY, 4),
    IS(LC_MESSAGES, 5), IS(LC_ALL, 6));
SET(families, false, IS(AF_UNSPEC, 0), IS(AF_UNIX, 1), IS(AF_INET, 2), IS(AF_INET6, 10), IS(AF_NETLINK, 16),
    IS(AF_PACKET, 17));
SET(sockets, true, IS(SOCK_RAW, 3), IS(SOCK_SEQPACKET, 5), IS(SOCK_STREAM, 1), IS(SOCK_DGRAM, 2),
    IS(SOCK_NONBLOCK, 0x800), IS(SOCK_CLOEXEC, 0x80000));
SET(levels, false, IS(IPPROTO_IP, 0), IS(SOL_SOCKET, 1), IS(IPPROTO_TCP, 6), IS(IPPROTO_UDP, 17), IS(IPPROTO_IPV6, 41));
SET(messages, true, IS(MSG_OOB, 1), IS(MSG_PEEK, 2), IS(MSG_TRUNC, 0x20), IS(MSG_DONTWAIT, 0x40),
    IS(MSG_WAITALL, 0x100), IS(MSG_NOSIGNAL, 0x4000), IS(MSG_MORE, 0x8000));
SET(directions, false, IS(SHUT_RD, 0), IS(SHUT_WR, 1), IS(SHUT_RDWR, 2));
SET(polling, false, IS(EPOLL_CTL_ADD, 1), IS(EPOLL_CTL_DEL, 2), IS(EPOLL_CTL_MOD, 3));
SET(clocks, false, IS(CLOCK_REALTIME, 0), IS(CLOCK_MONOTONIC, 1), IS(CLOCK_PROCESS_CPUTIME_ID, 2),
    IS(CLOCK_THREAD_CPUTIME_ID, 3), IS(CLOCK_MONOTONIC_RAW, 4), IS(CLOCK_REALTIME_COARSE, 5),
    IS(CLOCK_MONOTONIC_COARSE, 6), IS(CLOCK_BOOTTIME, 7));
SET(resources, false, IS(RLIMIT_CPU, 0), IS(RLIMIT_FSIZE, 1), IS(RLIMIT_DATA, 2), IS(RLIMIT_STACK, 3),
    IS(RLIMIT_CORE, 4), IS(RLIMIT_RSS, 5), IS(RLIMIT_NPROC, 6), IS(RLIMIT_NOFILE, 7), IS(RLIMIT_MEMLOCK, 8),
    IS(RLIMIT_AS, 9));
SET(settings, false, IS(_SC_ARG_MAX, 0), IS(_SC_CHILD_MAX, 1), IS(_SC_CLK_TCK, 2), IS(_SC_NGROUPS_MAX, 3),
    IS(_SC_OPEN_MAX, 4), IS(_SC_PAGESIZE, 30), IS(_SC_NPROCESSORS_CONF, 83), IS(_SC_NPROCESSORS_ONLN, 84),
    IS(_SC_PHYS_PAGES, 85), IS(_SC_AVPHYS_PAGES, 86));
SET(loading, true, IS(RTLD_LAZY, 1), IS(RTLD_NOW, 2), IS(RTLD_NOLOAD, 4), IS(RTLD_DEEPBIND, 8), IS(RTLD_GLOBAL, 0x100),
    IS(RTLD_NODELETE, 0x1000));
SET(requests, false, IS(TCGETS, 0x5401), IS(TCSETS, 0x5402), IS(TIOCSCTTY, 0x540e), IS(TIOCGPGRP, 0x540f),
    IS(TIOCSPGRP, 0x5410), IS(TIOCGWINSZ, 0x5413), IS(TIOCSWINSZ, 0x5414), IS(FIONREAD, 0x541b), IS(FIONBIO, 0x5421),
    IS(FIOCLEX, 0x5451));
SET(moments, false, IS(TCSANOW, 0), IS(TCSADRAIN, 1), IS(TCSAFLUSH, 2));
SET(priorities, false, IS(LOG_EMERG, 0), IS(LOG_ALERT, 1), IS(LOG_CRIT, 2), IS(LOG_ERR, 3), IS(LOG_WARNING, 4),
    IS(LOG_NOTICE, 5), IS(LOG_INFO, 6), IS(LOG_DEBUG, 7));
SET(matching, true, IS(FNM_PATHNAME, 1), IS(FNM_NOESCAPE, 2), IS(FNM_PERIOD, 4), IS(FNM_LEADING_DIR, 8),
    IS(FNM_CASEFOLD, 0x10));
SET(patterns, true, IS(REG_EXTENDED, 1), IS(REG_ICASE, 2), IS(REG_NEWLINE, 4), IS(REG_NOSUB, 8));
SET(items, false, IS(CODESET, 14), IS(RADIXCHAR, 0x10000), IS(THOUSEP, 0x10001), IS(YESEXPR, 0x50000),
    IS(NOEXPR, 0x50001));

static const CType characters = {CTYPE_INTEGER, 4, "int", true, .is_character = true};
static const CType modes = {CTYPE_INTEGER, 4, "mode_t"};

static const struct {
    const char *function;
    uint32_t index;
    const CType *set;
} parameters[] = {{"open", 1, &open_flags},
                  {"open", 2, &modes},
                  {"openat", 3, &modes},
                  {"openat", 0, &directories},
                  {"openat", 2, &open_flags},
                  {"shm_open", 1, &open_flags},
                  {"__open_2", 1, &open_flags},
                  {"__open64_2", 1, &open_flags},
                  {"__openat_2", 0, &directories},
                  {"__openat_2", 2, &open_flags},
                  {"access", 1, &access_modes},
                  {"euidaccess", 1, &access_modes},
                  {"faccessat", 0, &directories},
                  {"faccessat", 2, &access_modes},
                  {"fstatat", 0, &directories},
                  {"fstatat", 3, &path_flags},
                  {"statx", 0, &directories},
                  {"statx", 2, &path_flags},
                  {"unlinkat", 0, &directories},
                  {"unlinkat", 2, &path_flags},
                  {"mkdirat", 0, &directories},
                  {"readlinkat", 0, &directories},
                  {"renameat", 0, &directories},
                  {"renameat", 2, &directories},
                  {"utimensat", 0, &directories},
                  {"utimensat", 3, &path_flags},
                  {"fchownat", 0, &directories},
                  {"fchownat", 4, &path_flags},
                  {"fchmodat", 0, &directories},
                  {"lseek", 2, &origins},
                  {"fseek", 2, &origins},
                  {"fseeko", 2, &origins},
                  {"fcntl", 1, &file_controls},
                  {"flock", 1, &locks},
                  {"setvbuf", 2, &buffering},
                  {"mmap", 2, &protections},
                  {"mmap", 3, &mappings},
                  {"mprotect", 2, &protections},
                  {"madvise", 2, &advice},
                  {"signal", 0, &signals},
                  {"__sysv_signal", 0, &signals},
                  {"sigaction", 0, &signals},
                  {"raise", 0, &signals},
                  {"kill", 1, &signals},
                  {"killpg", 1, &signals},
                  {"pthread_kill", 1, &signals},
                  {"sigaddset", 1, &signals},
                  {"sigdelset", 1, &signals},
                  {"sigismember", 1, &signals},
                  {"sigprocmask", 0, &masking},
                  {"pthread_sigmask", 0, &masking},
                  {"waitpid", 2, &waiting},
                  {"setlocale", 0, &categories},
                  {"dcgettext", 2, &categories},
                  {"dcngettext", 4, &categories},
                  {"socket", 0, &families},
                  {"socket", 1, &sockets},
                  {"socketpair", 0, &families},
                  {"socketpair", 1, &sockets},
                  {"inet_pton", 0, &families},
                  {"inet_ntop", 0, &families},
                  {"setsockopt", 1, &levels},
                  {"getsockopt", 1, &levels},
                  {"send", 3, &messages},
                  {"recv", 3, &messages},
                  {"sendto", 3, &messages},
                  {"recvfrom", 3, &messages},
                  {"sendmsg", 2, &messages},
                  {"recvmsg", 2, &messages},
                  {"shutdown", 1, &directions},
                  {"epoll_ctl", 1, &polling},
                  {"clock_gettime", 0, &clocks},
                  {"clock_getres", 0, &clocks},
                  {"getrlimit", 0, &resources},
                  {"setrlimit", 0, &resources},
                  {"sysconf", 0, &settings},
                  {"dlopen", 1, &loading},
                  {"ioctl", 1, &requests},
                  {"tcsetattr", 1, &moments},
                  {"syslog", 0, &priorities},
                  {"__syslog_chk", 0, &priorities},
                  {"fnmatch", 2, &matching},
                  {"regcomp", 2, &patterns},
                  {"nl_langinfo", 0, &items},
                  {"strchr", 1, &characters},
                  {"strrchr", 1, &characters},
                  {"strchrnul", 1, &characters},
                  {"memchr", 1, &characters},
                  {"memrchr", 1, &characters},
                  {"rawmemchr", 1, &characters},
                  {"memset", 1, &characters},
                  {"putc", 0, &characters},
                  {"fputc", 0, &characters},
                  {"putchar", 0, &characters},
                  {"putc_unlocked", 0, &characters},
                  {"fputc_unlocked", 0, &characters},
                  {"putchar_unlocked", 0, &characters},
                  {"ungetc", 0, &characters},
                  {"getdelim", 2, &characters},
                  {"__overflow", 1, &characters}};

/* As open64 is to open. */
static bool is_variant(const char *name, const char *function) {
    size_t length = strlen(function);
    return strncmp(name, function, length) == 0 && (!name[length] || strcmp(name + length, "64") == 0);
}

const CType *constants_of_parameter(const Prototype *prototype, uint32_t index) {
    if (!prototype || (index < prototype->type->count && prototype->type->members[index].type->kind != CTYPE_INTEGER))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        if (parameters[i].index == index && parameters[i].function[0] == prototype->name[0] &&
            is_variant(prototype->name, parameters[i].function))
            return parameters[i].set;
    return NULL;
}

bool constants_has_name(const char *name) {
    enum { LAST_ERROR = 133 };
    if (name[strspn(name, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789")]) return false;
    for (int error = 1; name[0] == 'E' && error <= LAST_ERROR; error++)
        if (strerrorname_np(error) && strcmp(name, strerrorname_np(error)) == 0) return true;
    for (size_t i = 0; i < COUNT_OF(parameters); i++)
        for (uint32_t k = 0; k < parameters[i].set->count; k++)
            if (strcmp(name, parameters[i].set->members[k].name) == 0) return true;
    return false;
}
