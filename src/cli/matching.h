/* matching.h: what the commands for matching share. */
#pragma once
#include "cli.h"

extern const Option without_option, script_option;

DecantLibrary *library_opened(const char *path, bool may_create); /* NULL, after a complaint, if it cannot be used */
/* Ends a call that took both: complains about whichever caused a failure, closes the file, and gives the exit status.
 */
int close_searched(Decant *decant, const char *path, const DecantLibrary *library, const char *library_path,
                   DecantStatus status);
/* Exits unless at most one of these options, which end in NULL, was given. */
void choose_one(const Call *call, const Option *const *options);

void print_function(FILE *out, DecantFunction function);                       /* its address and name */
void print_evidence(FILE *out, const char *lead, DecantEvidenceList evidence); /* one line, if there is any */
const char *change_word(DecantChange change);                                  /* in command_diff.c */
json_t *evidence_json(DecantEvidenceList evidence);
DecantStatus write_script(Decant *decant, const Call *call, const DecantFunction *names, size_t count, FILE *out);
