/* platform.h: every declaration that goes into the table of prototypes. Only generate.py reads it. */
#include <features.h>

/* Clang has no access attribute, so pass its arguments on as annotations. */
#undef __attr_access
#undef __fortified_attr_access
#define __attr_access(arguments) __attribute__((annotate(#arguments)))
#define __fortified_attr_access(mode, pointer, size) __attr_access((mode, pointer, size))

#include <aio.h>
#include <argp.h>
#include <argz.h>
#include <arpa/inet.h>
#include <assert.h>
#include <complex.h>
#include <ctype.h>
#include <dirent.h>
#include <dlfcn.h>
#include <envz.h>
#include <err.h>
#include <errno.h>
#include <error.h>
#include <execinfo.h>
#include <fcntl.h>
#include <fenv.h>
#include <fmtmsg.h>
#include <fnmatch.h>
#include <fstab.h>
#include <fts.h>
#include <ftw.h>
#include <getopt.h>
#include <glob.h>
#include <gnu/libc-version.h>
#include <grp.h>
#include <gshadow.h>
#include <iconv.h>
#include <ifaddrs.h>
#include <inttypes.h>
#include <langinfo.h>
#include <libintl.h>
#include <link.h>
#include <locale.h>
#include <malloc.h>
#include <math.h>
#include <mcheck.h>
#include <mntent.h>
#include <monetary.h>
#include <mqueue.h>
#include <net/if.h>
#include <netdb.h>
#include <netinet/ether.h>
#include <netinet/in.h>
#include <nl_types.h>
#include <obstack.h>
#include <poll.h>
#include <printf.h>
#include <pthread.h>
#include <pty.h>
#include <pwd.h>
#include <regex.h>
#include <resolv.h>
#include <sched.h>
#include <search.h>
#include <semaphore.h>
#include <setjmp.h>
#include <shadow.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <sys/auxv.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/fanotify.h>
#include <sys/file.h>
#include <sys/fsuid.h>
#include <sys/inotify.h>
#include <sys/ioctl.h>
#include <sys/ipc.h>
#include <sys/klog.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/msg.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/quota.h>
#include <sys/random.h>
#include <sys/reboot.h>
#include <sys/resource.h>
#include <sys/select.h>
#include <sys/sem.h>
#include <sys/sendfile.h>
#include <sys/shm.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <sys/statvfs.h>
#include <sys/swap.h>
#include <sys/sysinfo.h>
#include <sys/sysmacros.h>
#include <sys/time.h>
#include <sys/timeb.h>
#include <sys/timerfd.h>
#include <sys/times.h>
#include <sys/timex.h>
#include <sys/uio.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <syslog.h>
#include <termios.h>
#include <threads.h>
#include <time.h>
#include <ttyent.h>
#include <uchar.h>
#include <ucontext.h>
#include <ulimit.h>
#include <unistd.h>
#include <utime.h>
#include <utmp.h>
#include <utmpx.h>
#include <wchar.h>
#include <wctype.h>
#include <wordexp.h>

/* What other feature macros select. */
char *dirname(char *path);
char *__xpg_basename(char *path);
int __xpg_strerror_r(int errnum, char *buf, size_t buflen) __attr_access((write_only, 2, 3));
char *gets(char *s);
int __posix_getopt(int argc, char *const argv[], const char *shortopts);
sighandler_t bsd_signal(int sig, sighandler_t handler);

/* Fortified functions that the headers reach through compiler builtins. */
void *__memcpy_chk(void *dest, const void *src, size_t n, size_t destlen);
void *__memmove_chk(void *dest, const void *src, size_t n, size_t destlen);
void *__mempcpy_chk(void *dest, const void *src, size_t n, size_t destlen);
void *__memset_chk(void *s, int c, size_t n, size_t destlen);
char *__strcpy_chk(char *dest, const char *src, size_t destlen);
char *__stpcpy_chk(char *dest, const char *src, size_t destlen);
char *__strcat_chk(char *dest, const char *src, size_t destlen);
char *__strncpy_chk(char *dest, const char *src, size_t n, size_t destlen);
char *__strncat_chk(char *dest, const char *src, size_t n, size_t destlen);
char *__stpncpy_chk(char *dest, const char *src, size_t n, size_t destlen);
int __open_2(const char *path, int oflag);
int __open64_2(const char *path, int oflag);
int __openat_2(int fd, const char *path, int oflag);
int __openat64_2(int fd, const char *path, int oflag);
mqd_t __mq_open_2(const char *name, int oflag);

/* System calls that the library wraps and no header declares. */
int capget(void *header, void *data);
int capset(void *header, const void *data);
int pivot_root(const char *new_root, const char *put_old);
int arch_prctl(int code, unsigned long address);

/* What older versions of the headers called. */
int __xstat(int version, const char *file, struct stat *buf);
int __lxstat(int version, const char *file, struct stat *buf);
int __fxstat(int version, int fd, struct stat *buf);
int __fxstatat(int version, int fd, const char *file, struct stat *buf, int flag);
int __xstat64(int version, const char *file, struct stat64 *buf);
int __lxstat64(int version, const char *file, struct stat64 *buf);
int __fxstat64(int version, int fd, struct stat64 *buf);
int __fxstatat64(int version, int fd, const char *file, struct stat64 *buf, int flag);
int __xmknod(int version, const char *path, mode_t mode, dev_t *dev);
int _IO_getc(FILE *stream);
int _IO_putc(int c, FILE *stream);
char *__strdup(const char *s);
char *__strndup(const char *s, size_t n);
long __strtol_internal(const char *nptr, char **endptr, int base, int group);
unsigned long __strtoul_internal(const char *nptr, char **endptr, int base, int group);
double __strtod_internal(const char *nptr, char **endptr, int group);

/* What compilers and start-up code call. */
#define NO_RETURN __attribute__((noreturn))
NO_RETURN void __stack_chk_fail(void);
NO_RETURN void __stack_chk_fail_local(void);
NO_RETURN void __chk_fail(void);
NO_RETURN void __fortify_fail(const char *message);
NO_RETURN int __libc_start_main(int (*main)(int, char **, char **), int argc, char **argv, void (*init)(void),
                                void (*fini)(void), void (*rtld_fini)(void), void *stack_end);
void *__tls_get_addr(void *index);
int __register_atfork(void (*prepare)(void), void (*parent)(void), void (*child)(void), void *dso_handle);
int __cxa_atexit(void (*function)(void *), void *argument, void *dso_handle);
int __cxa_at_quick_exit(void (*function)(void *), void *dso_handle);
int __cxa_thread_atexit(void (*function)(void *), void *argument, void *dso_handle);
int __cxa_thread_atexit_impl(void (*function)(void *), void *argument, void *dso_handle);
void __cxa_finalize(void *dso_handle);

/* The C++ runtime. */
void *__cxa_allocate_exception(size_t size);
void __cxa_free_exception(void *exception);
void *__cxa_begin_catch(void *exception);
void __cxa_end_catch(void);
int __cxa_guard_acquire(long long *guard);
void __cxa_guard_release(long long *guard);
void __cxa_guard_abort(long long *guard);
void *__dynamic_cast(const void *object, const void *from, const void *to, ssize_t hint);
NO_RETURN void __cxa_throw(void *exception, void *type, void (*destructor)(void *));
NO_RETURN void __cxa_rethrow(void);
NO_RETURN void __cxa_bad_cast(void);
NO_RETURN void __cxa_bad_typeid(void);
NO_RETURN void __cxa_pure_virtual(void);
NO_RETURN void __cxa_deleted_virtual(void);
NO_RETURN void __cxa_call_unexpected(void *exception);
NO_RETURN void __cxa_throw_bad_array_new_length(void);
NO_RETURN void _Unwind_Resume(void *exception);
NO_RETURN void _ZSt9terminatev(void);
NO_RETURN void _ZSt16__throw_bad_castv(void);
NO_RETURN void _ZSt17__throw_bad_allocv(void);
NO_RETURN void _ZSt25__throw_bad_function_callv(void);
NO_RETURN void _ZSt28__throw_bad_array_new_lengthv(void);
NO_RETURN void _ZSt19__throw_logic_errorPKc(const char *message);
NO_RETURN void _ZSt19__throw_range_errorPKc(const char *message);
NO_RETURN void _ZSt19__throw_ios_failurePKc(const char *message);
NO_RETURN void _ZSt20__throw_domain_errorPKc(const char *message);
NO_RETURN void _ZSt20__throw_length_errorPKc(const char *message);
NO_RETURN void _ZSt20__throw_out_of_rangePKc(const char *message);
NO_RETURN void _ZSt21__throw_runtime_errorPKc(const char *message);
NO_RETURN void _ZSt22__throw_overflow_errorPKc(const char *message);
NO_RETURN void _ZSt24__throw_invalid_argumentPKc(const char *message);
NO_RETURN void _ZSt24__throw_out_of_range_fmtPKcz(const char *message, ...);
NO_RETURN void _ZSt20__throw_system_errori(int code);
NO_RETURN void _ZSt20__throw_future_errori(int code);
NO_RETURN void _ZSt21__glibcxx_assert_failPKciS0_S0_(const char *file, int line, const char *function,
                                                     const char *condition);
void _ZdlPv(void *ptr);
void _ZdaPv(void *ptr);
#ifdef __x86_64__
void *_Znwm(size_t size);
void *_Znam(size_t size);
void _ZdlPvm(void *ptr, size_t size);
void _ZdaPvm(void *ptr, size_t size);
#else
void *_Znwj(size_t size);
void *_Znaj(size_t size);
void _ZdlPvj(void *ptr, size_t size);
void _ZdaPvj(void *ptr, size_t size);
#endif

/* The helpers of libgcc. */
int __popcountdi2(unsigned long long x);
int __clrsbdi2(long long x);
float __powisf2(float x, int n);
double __powidf2(double x, int n);
long double __powixf2(long double x, int n);
_Complex float __mulsc3(float a, float b, float c, float d);
_Complex float __divsc3(float a, float b, float c, float d);
_Complex double __muldc3(double a, double b, double c, double d);
_Complex double __divdc3(double a, double b, double c, double d);
_Complex long double __mulxc3(long double a, long double b, long double c, long double d);
_Complex long double __divxc3(long double a, long double b, long double c, long double d);
#ifdef __x86_64__
__int128 __divti3(__int128 a, __int128 b);
__int128 __modti3(__int128 a, __int128 b);
__int128 __divmodti4(__int128 a, __int128 b, __int128 *remainder);
unsigned __int128 __udivti3(unsigned __int128 a, unsigned __int128 b);
unsigned __int128 __umodti3(unsigned __int128 a, unsigned __int128 b);
unsigned __int128 __udivmodti4(unsigned __int128 a, unsigned __int128 b, unsigned __int128 *remainder);
double __floattidf(__int128 x);
double __floatuntidf(unsigned __int128 x);
__int128 __fixdfti(double x);
unsigned __int128 __fixunsdfti(double x);
#else
int __popcountsi2(unsigned x);
int __ctzdi2(unsigned long long x);
int __ffsdi2(long long x);
long long __divdi3(long long a, long long b);
long long __moddi3(long long a, long long b);
long long __divmoddi4(long long a, long long b, long long *remainder);
unsigned long long __udivdi3(unsigned long long a, unsigned long long b);
unsigned long long __umoddi3(unsigned long long a, unsigned long long b);
unsigned long long __udivmoddi4(unsigned long long a, unsigned long long b, unsigned long long *remainder);
#endif
