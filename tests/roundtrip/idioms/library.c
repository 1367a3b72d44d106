/* What the C library's macros and inline functions expand to. */
// builds: gcc,-O2,-m64 clang,-O2,-m64 gcc,-O2,-m32
// flags: -D_FORTIFY_SOURCE=2
#include <ctype.h>
#include <libintl.h>
#include <sys/stat.h>

#include "idioms.h"

// count_letters has: \bisalpha\(
// count_letters lacks: __ctype_b_loc
KEPT int count_letters(const unsigned char *text) {
    int count = 0;
    for (; *text; text++)
        if (isalpha(*text)) printf("%d ", count++);
    return count;
}

// is_directory has -m64: S_ISDIR\(
KEPT int is_directory(const char *path) {
    struct stat status;
    if (stat(path, &status) == 0 && S_ISDIR(status.st_mode)) return puts("directory");
    return 0;
}

// greet has: \bprintf\(gettext\("Hello, %d\\n"\), \w+\);
KEPT void greet(int number) { printf(gettext("Hello, %d\n"), number); }

// put_line has -m64: putc_unlocked\(
// put_line lacks -m64: __overflow
KEPT void put_line(FILE *file, const char *text) {
    fputs(text, file);
    putc_unlocked('\n', file);
}

// extension has: strrchr\(\w+, '\.'\)
KEPT const char *extension(const char *path) {
    const char *dot = strrchr(path, '.');
    return dot ? dot + 1 : "";
}

int main(void) {
    static const char *const texts[] = {"/", "a.b", "12 ab", "", "/no/such.file"};
    for (volatile int i = 0; i < 5; i++) {
        greet(count_letters((const unsigned char *)texts[i]));
        is_directory(texts[i]);
        put_line(stdout, extension(texts[i]));
    }
    return 0;
}
