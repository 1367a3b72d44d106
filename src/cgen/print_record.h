/* print_record.h: the definition of a struct or union, such that C gives each member its offset and the whole its size.
 */
#pragma once
#include "base/text.h"
#include "facts/ctype.h"

void print_record(Text *out, const CType *type, const char *tag, bool is_packed,
                  unsigned word); /* `tag` has its keyword */
