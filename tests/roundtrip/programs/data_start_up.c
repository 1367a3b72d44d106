/* What the loader sets up: constructors in order, thread-local data, copies of the C library's variables. */
// flags: -pthread
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

static _Thread_local int calls = 5;
static _Thread_local const char *greeting = "hello";
static _Thread_local char scratch[40];

__attribute__((constructor(300))) static void later(void) { puts("later"); }
__attribute__((constructor(200))) static void sooner(void) { puts("sooner"); }
__attribute__((destructor(200))) static void very_last(void) { puts("very last"); }
__attribute__((destructor(300))) static void last(void) { puts("last"); }
static void leaving(void) { puts("leaving"); }

__attribute__((noinline)) static void *work(void *name) {
    snprintf(scratch, sizeof scratch, "%s %s %d", greeting, (const char *)name, calls++);
    greeting = "again";
    puts(scratch);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_t thread;
    atexit(leaving);
    work("main");
    pthread_create(&thread, NULL, work, "thread");
    pthread_join(thread, NULL);
    work("main");
    getopt(argc, argv, "x");
    tzset();
    fprintf(stdout, "%d %s\n", optind, tzname[1]);
    fputs("done\n", stderr);
    return 3;
}
