/* A program with start-up code as MSVC's is, and with each table that a PE file can have. It is never run. */
typedef void(__stdcall *Callback)(void *, unsigned, void *);
__declspec(dllimport) int __getmainargs(int *, char ***, char ***, int, void *);
__declspec(dllimport) int printf(const char *, ...);
__declspec(dllimport) void exit(int);
__declspec(dllimport) int by_ordinal(int);
__declspec(dllimport) int lstrlenW(const unsigned short *);
__declspec(dllimport) int delayed(int);

__declspec(thread) int per_thread = 42;
#pragma section(".tls", read, write)
#pragma section(".tls$ZZZ", read, write)
__declspec(allocate(".tls")) char tls_start;
__declspec(allocate(".tls$ZZZ")) char tls_end;
unsigned _tls_index;
static volatile int attached;
static void __stdcall on_attach(void *module, unsigned reason, void *reserved) { attached = (int)reason; }
static const Callback callbacks[] = {on_attach, 0};
const struct {
    const void *start, *end, *index, *callbacks;
    unsigned zeros, flags;
} _tls_used = {&tls_start, &tls_end, &_tls_index, callbacks};

static void dispatch(void) {}
void (*__guard_dispatch_icall_fptr)(void) = dispatch;
const struct {
    unsigned long long size, before[14];
    void *dispatcher;
    unsigned long long after[3];
} _load_config_used = {sizeof _load_config_used, {0}, &__guard_dispatch_icall_fptr};

void *__delayLoadHelper2(void *descriptor, void *slot) { return slot; }

int (*volatile hook)(int, int);

__declspec(noinline) int main(int argc, char **argv, char **envp) {
    printf("%ld %I64d %s\n", (long)argc, (long long)argc << 40, argv[0]);
    return by_ordinal(per_thread++) + delayed(argc) + lstrlenW(L"wide text") + hook(argc, 1234) + !envp;
}

static int count;
static char **arguments, **environment;

void mainCRTStartup(void) {
    __getmainargs(&count, &arguments, &environment, 0, 0);
    exit(main(count, arguments, environment));
}
