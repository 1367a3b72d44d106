/* Names for other tools, as scripts that run under Python 2 and 3. A name is written as hexadecimal digits where it is
 * not a plain word, so no name can be anything but data. */
#include "api/handle.h"
#include "base/text.h"

#include <ctype.h>

static const char ghidra[] =
    "from ghidra.program.model.symbol import SourceType, SymbolUtilities\n"
    "\n"
    "if currentProgram.getExecutableSHA256() != SHA256:\n"
    "    raise RuntimeError(\"these names are for another file\")\n"
    "for offset, name in NAMES:\n"
    "    address = currentProgram.getImageBase().add(offset)\n"
    "    function = getFunctionAt(address) or createFunction(address, None)\n"
    "    if function and function.getSymbol().getSource() == SourceType.DEFAULT:\n"
    "        function.setName(SymbolUtilities.replaceInvalidChars(name, True), SourceType.ANALYSIS)\n";

static const char ida[] = "import binascii\n"
                          "import ida_bytes, ida_nalt, ida_name\n"
                          "\n"
                          "if ida_nalt.retrieve_input_file_sha256() != binascii.unhexlify(SHA256):\n"
                          "    raise RuntimeError(\"these names are for another file\")\n"
                          "for offset, name in NAMES:\n"
                          "    address = ida_nalt.get_imagebase() + offset\n"
                          "    if not ida_bytes.has_user_name(ida_bytes.get_flags(address)):\n"
                          "        ida_name.set_name(address, name, ida_name.SN_NOCHECK | ida_name.SN_FORCE)\n";

typedef struct {
    Decant *decant;
    DecantScript tool;
    const DecantFunction *names;
    size_t count;
    DecantWriter writer;
    DecantInfo info;
} Request;

static void write_script(void *request) {
    const Request *r = request;
    Text out = {&r->decant->scratch};
    text_format(&out, "# Function names from Decant. Run it in %s.\nSHA256 = \"%s\"\n",
                r->tool == DECANT_SCRIPT_IDA ? "IDA, with File > Script file" : "Ghidra, from the Script Manager",
                r->info.sha256);
    text_add(&out, "NAMES = [  # from the image's base\n");
    for (const DecantFunction *f = r->names; f < r->names + r->count; f++) {
        text_format(&out, "    (0x%llx, \"", (unsigned long long)(f->address - r->decant->whole.image.base));
        for (const unsigned char *c = (const unsigned char *)f->name; *c; c++)
            text_format(&out, *c <= '~' && (isalnum(*c) || *c == '_') ? "%c" : "\\x%02x", *c);
        text_add(&out, "\"),\n");
    }
    text_format(&out, "]\n\n%s", r->tool == DECANT_SCRIPT_IDA ? ida : ghidra);
    r->writer.write(r->writer.context, out.at, out.count);
}

DecantStatus decant_rename_script(Decant *decant, DecantScript tool, const DecantFunction *names, size_t count,
                                  DecantWriter writer) {
    Request r = {decant, tool, names, count, writer};
    DecantStatus status = decant_info(decant, &r.info);
    return status ? status : handle_call(decant, write_script, &r);
}
