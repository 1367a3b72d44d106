/* The options that several commands take. */
#include "cli.h"

#include <stdlib.h>
#include <string.h>

static bool consists_of(const char *text, const char *characters, size_t most) {
    return *text && !text[strspn(text, characters)] && strlen(text) <= most;
}

const char *check_count(const char *value) {
    return consists_of(value, "0123456789", 9) && strtoul(value, NULL, 10) ? NULL : "a number from 1 up";
}

static const char *check_function(const char *value) {
    bool is_sound = strncmp(value, "0x", 2) || consists_of(value + 2, "0123456789abcdefABCDEF", 16);
    return is_sound ? NULL : "a name or a hexadecimal address";
}

static void set_threads(DecantOptions *options, const char *value) { options->threads = strtoul(value, NULL, 10); }

const Option function_option = {"function", 'f', "NAME|ADDRESS",
                                "only this function; an address starts with 0x; may be repeated", check_function};
const Option json_option = {"json", 0, NULL, "write JSON"};
const Option output_option = {"output", 'o', "OUT", "write to this file, whole or not at all"};
const Option jobs_option = {"jobs",      'j',        "N", "use N threads (the default is one for each core)",
                            check_count, set_threads};
const Option help_option = {"help", 'h', NULL, "show this help"};

static const char *check_architecture(const char *value) {
    return strcmp(value, "x86") && strcmp(value, "x86-64") ? "x86 or x86-64" : NULL;
}

static const char *check_address(const char *value) {
    bool is_hexadecimal = !strncasecmp(value, "0x", 2) && consists_of(value + 2, "0123456789abcdefABCDEF", 16);
    return is_hexadecimal || !strcmp(value, "0") ? NULL : "a hexadecimal address that starts with 0x";
}

static void set_architecture(DecantOptions *options, const char *value) {
    options->raw_bits = strcmp(value, "x86") ? 64 : 32;
}
static void set_base(DecantOptions *options, const char *value) { options->raw_base = strtoull(value, NULL, 16); }

const Option raw_option = {"raw", 0, NULL, "the file is bare code, entered at its first byte; needs --arch"};
const Option arch_option = {"arch", 0, "x86|x86-64", "what the raw code is for", check_architecture, set_architecture};
const Option base_option = {"base",        0,       "ADDRESS", "where the raw code lies (the default is 0)",
                            check_address, set_base};

const Option *const options_of_every_command[] = {
    &raw_option, &arch_option, &base_option, &output_option, &jobs_option, &help_option, NULL,
};
