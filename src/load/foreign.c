/* Tells a user who brought the wrong kind of file what they brought. */
#include "load/format.h"
#include "load/reader.h"

#define MAGIC(bytes) bytes, sizeof(bytes) - 1
#define UNREAD(what) "this is " what "; only ELF executables and shared objects for x86 can be read"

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

    {MAGIC("PK\3\4"), "this is a zip archive; unpack it first"},
    {MAGIC("\x1f\x8b"), "this is compressed with gzip; unpack it first"},
    {MAGIC("\3757zXZ"), "this is compressed with xz; unpack it first"},
    {MAGIC("\x28\xb5\x2f\xfd"), "this is compressed with zstd; unpack it first"},
};

static uint64_t number_at(const uint8_t *file, size_t size, uint64_t offset, unsigned width) {
    Reader r = {file, size};
    reader_skip(&r, offset);
    return reader_number(&r, width);
}

static const char *describe_dos_stub(const uint8_t *file, size_t size) {
    enum { HEADER_POINTER = 0x3c, PE_MAGIC = 0x4550, OPTIONAL_HEADER = 24, PE32_PLUS = 0x20b, CLR_DIRECTORY = 14 * 8 };
    uint64_t header = number_at(file, size, HEADER_POINTER, 4);
    if (number_at(file, size, header, 4) != PE_MAGIC) return UNREAD("a DOS program");
    uint64_t optional = header + OPTIONAL_HEADER;
    uint64_t directories = optional + (number_at(file, size, optional, 2) == PE32_PLUS ? 112 : 96);
    return number_at(file, size, directories + CLR_DIRECTORY, 4) ? UNREAD("a .NET assembly")
                                                                 : UNREAD("a Windows PE file");
}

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
    if (size >= 2 && !memcmp(file, "MZ", 2)) return describe_dos_stub(file, size);
    return UNREAD("not in any known executable format");
}
