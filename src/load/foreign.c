/* Tells a user who brought the wrong kind of file what they brought. */
#include "load/format.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define UNREAD(what) "this is " what "; only ELF, PE and COFF files for x86 can be read"

static const struct {
    const char *magic;
    size_t length;
    const char *message;
} kinds[] = {
    {MAGIC("#!"), "this is a script, not a compiled program"},
    {MAGIC("\xcf\xfa\xed\xfe"), UNREAD("a Mach-O file")},
    {MAGIC("\xce\xfa\xed\xfe"), UNREAD("a Mach-O file")},
    {MAGIC("\xfe\xed\xfa"), UNREAD("a Mach-O file")},
    {MAGIC("\xca\xfe\xba\xbe\0\0\0"), UNREAD("a universal Mach-O file")},
    {MAGIC("\xca\xfe\xba\xbe"), UNREAD("a Java class file")},
    {MAGIC("\0asm"), UNREAD("a WebAssembly module")},
    {MAGIC("dex\n"), UNREAD("Android bytecode")},
    {MAGIC("BC\xc0\xde"), UNREAD("LLVM bitcode")},
    {MAGIC("!<arch>\ndebian-binary"), "this is a Debian package; unpack it first"},

    {MAGIC("\xed\xab\xee\xdb"), "this is an RPM package; unpack it first"},
    {MAGIC("MSCF"), "this is a Windows cabinet; unpack it first"},
    {MAGIC("\xd0\xcf\x11\xe0"), "this is a Windows installer or an Office document, not a program"},
    {MAGIC("7z\xbc\xaf"), "this is a 7-Zip archive; unpack it first"},
    {MAGIC("Rar!"), "this is a RAR archive; unpack it first"},
    {MAGIC("BZh"), "this is compressed with bzip2; unpack it first"},
    {MAGIC("PK\3\4"), "this is a zip archive; unpack it first"},
    {MAGIC("\x1f\x8b"), "this is compressed with gzip; unpack it first"},
    {MAGIC("\3757zXZ"), "this is compressed with xz; unpack it first"},
    {MAGIC("\x28\xb5\x2f\xfd"), "this is compressed with zstd; unpack it first"},
};

static bool is_text(const uint8_t *file, size_t size) {
    for (size_t i = 0; i < MIN(size, 1024); i++)
        if (file[i] < '\t' || (file[i] > '\r' && file[i] < ' ')) return false;
    return true;
}

const char *foreign_describe(const uint8_t *file, size_t size) {
    if (!size) return "the file is empty";
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (size >= kinds[i].length && !memcmp(file, kinds[i].magic, kinds[i].length)) return kinds[i].message;
    if (is_text(file, size)) return "this is a text file, not a compiled program";
    if (size >= 2 && !memcmp(file, "MZ", 2)) return UNREAD("a DOS or 16-bit Windows program");
    return "this is not in any known executable format; if it is bare code, use --raw";
}
