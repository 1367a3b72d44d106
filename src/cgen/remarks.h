/* remarks.h: what the user's notes add to one function's text: comments, and its variables' names and types. */
#pragma once
#include "cgen/generator.h"

void remarks_add_comments(Generator *g); /* to f->warnings, from which it drops those that are accepted */
const char *remarks_text(const Generator *g, const Warning *warning); /* with the note that would settle it */
void remarks_type_locals(Generator *g);                               /* after infer_types */
void remarks_name_locals(Generator *g);                               /* after locals_name */
LocalVec remarks_list_locals(Generator *g);
