/* What C cannot say: the processor's identity, its clock, the kernel, and the C library's data about the thread. */
#include <cpuid.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <x86intrin.h>

__attribute__((noinline)) static long write_directly(const char *text, long size) {
    long result = SYS_write;
#ifdef __x86_64__
    __asm__ volatile("syscall" : "+a"(result) : "D"(1L), "S"(text), "d"(size) : "rcx", "r11", "memory");
#else
    __asm__ volatile("int $0x80" : "+a"(result) : "b"(1L), "c"(text), "d"(size) : "memory");
#endif
    return result;
}

__attribute__((noinline)) static pthread_t this_thread(void) {
    pthread_t self;
#ifdef __x86_64__
    __asm__("mov %%fs:16, %0" : "=r"(self));
#else
    __asm__("mov %%gs:8, %0" : "=r"(self));
#endif
    return self;
}

int main(void) {
    unsigned long long before = __rdtsc();
    long written = write_directly("direct\n", 7);
    unsigned highest, vendor[4] = {0};
    if (!__get_cpuid(0, &highest, &vendor[0], &vendor[2], &vendor[1])) return 1;
    printf("%ld %u %s %d %d\n", written, highest, (char *)vendor, this_thread() == pthread_self(), __rdtsc() != before);
    return 0;
}
