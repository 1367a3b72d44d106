/* index: what a library holds. */
#include "matching.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <string.h>

static const Option list_option = {"list", 0, NULL, "list the library's files"};
static const Option remove_option = {"remove", 0, NULL, "remove the files that were indexed under these paths"};
static const Option merge_option = {"merge", 0, NULL, "add all that these other libraries hold"};

typedef struct {
    const Call *call;
    DecantLibrary *library;
    size_t changed, present, passed_over;
    bool failed, library_failed;
} Tally;

static void blame_library(Tally *tally) {
    complain(tally->call->file, "%s", decant_library_error(tally->library));
    tally->failed = tally->library_failed = true;
}

/* A folder holds much that is no program, and nobody asked for that. */
static void add_file(Tally *tally, const char *path, bool was_named) {
    DecantOptions options = input_options(tally->call);
    Decant *decant;
    size_t added = 0;
    DecantStatus status = decant_open(path, &options, &decant);
    if (status == DECANT_UNSUPPORTED && !was_named) {
        tally->passed_over++;
        decant_close(decant);
        return;
    }
    if (status == DECANT_OK) status = decant_library_add(tally->library, decant, &added);
    if (status == DECANT_OK) stats_report(tally->call, decant);
    tally->changed += added;
    tally->present += status == DECANT_OK && !added;
    tally->failed |= close_searched(decant, path, tally->library, tally->call->file, status) != EXIT_SUCCESS;
    tally->library_failed = *decant_library_error(tally->library);
}

static int by_name(const FTSENT **left, const FTSENT **right) { return strcmp((*left)->fts_name, (*right)->fts_name); }

/* Links inside a folder are not followed: they lead to copies, to loops, or out of it. */
static void add_tree(Tally *tally, const char *root) {
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, by_name);
    if (!tree) {
        add_file(tally, root, true);
        return;
    }
    for (const FTSENT *entry; !tally->library_failed && (entry = fts_read(tree));) {
        bool was_named = entry->fts_level == FTS_ROOTLEVEL,
             is_folder = entry->fts_info == FTS_D || entry->fts_info == FTS_DP;
        if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR || entry->fts_info == FTS_NS) {
            complain(entry->fts_path, "cannot read it: %s", strerror(entry->fts_errno));
            tally->failed = true;
        } else if (entry->fts_info == FTS_F || (was_named && !is_folder)) {
            add_file(tally, entry->fts_path, was_named);
        }
    }
    fts_close(tree);
}

static void merge_library(Tally *tally, const char *path) {
    DecantLibrary *other = library_opened(path, false);
    size_t added = 0;
    bool merged = other && decant_library_merge(tally->library, other, &added) == DECANT_OK;
    if (other && *decant_library_error(other)) complain(path, "%s", decant_library_error(other));
    if (*decant_library_error(tally->library)) blame_library(tally);
    tally->changed += added;
    tally->failed |= !merged;
    decant_library_close(other);
}

static void remove_file(Tally *tally, const char *path) {
    size_t removed = 0;
    if (decant_library_remove(tally->library, path, &removed) != DECANT_OK)
        blame_library(tally);
    else if (!removed)
        complain(path, "the library has no file with that path; --list shows those that it has");
    tally->changed += removed;
    tally->failed |= !removed;
}

static void list_files(Tally *tally, FILE *out) {
    const DecantLibraryFile *files;
    size_t count;
    if (decant_library_files(tally->library, &files, &count) != DECANT_OK) {
        blame_library(tally);
        return;
    }
    json_t *list = given(tally->call, &json_option) ? json_array() : NULL;
    for (size_t i = 0; list && i < count; i++)
        json_add(list, json_pack("{so sI sb}", "file", json_text(files[i].path), "functions",
                                 (json_int_t)files[i].function_count, "outdated", files[i].outdated));
    for (size_t i = 0; !list && i < count; i++) {
        fprintf(out, "%8zu  ", files[i].function_count);
        print_escaped(out, files[i].path);
        fputs(files[i].outdated ? "  (outdated: index it again)\n" : "\n", out);
    }
    if (list) json_print_and_free(out, json_pack("{so}", "files", list));
}

static void report(const Tally *tally, bool removes, FILE *out) {
    if (given(tally->call, &json_option)) {
        json_print_and_free(out, json_pack("{sI sI sI}", removes ? "removed" : "added", (json_int_t)tally->changed,
                                           "present", (json_int_t)tally->present, "passed_over",
                                           (json_int_t)tally->passed_over));
        return;
    }
    fprintf(out, "%s %zu file%s", removes ? "Removed" : "Added", tally->changed, tally->changed == 1 ? "" : "s");
    if (tally->present) fprintf(out, "; %zu there already", tally->present);
    if (tally->passed_over) fprintf(out, "; %zu passed over as no x86 code", tally->passed_over);
    fputs(".\n", out);
}

static int start(const Call *call, FILE *out) {
    choose_one(call, OPTIONS(&list_option, &remove_option, &merge_option));
    bool lists = given(call, &list_option), removes = given(call, &remove_option);
    if (lists && call->operand_count > 1) wrong_call(call->command, "--list takes only the LIBRARY");
    if (!lists && call->operand_count == 1) wrong_call(call->command, "no FILE was given");
    Tally tally = {call, library_opened(call->file, !lists && !removes)};
    if (!tally.library) return EXIT_BAD_INPUT;
    for (const char *const *path = call->operands + 1; *path && !tally.library_failed; path++) {
        if (removes)
            remove_file(&tally, *path);
        else if (given(call, &merge_option))
            merge_library(&tally, *path);
        else
            add_tree(&tally, *path);
    }
    if (lists)
        list_files(&tally, out);
    else
        report(&tally, removes, tally.failed ? stderr : out);
    decant_library_close(tally.library);
    return tally.failed ? EXIT_BAD_INPUT : EXIT_SUCCESS;
}

const Command index_command = {
    .name = "index",
    .summary = "Add files, or all those in folders, to a library of known functions",
    .operands = "LIBRARY [FILE|DIRECTORY]...",
    .options = OPTIONS(&cache_option, &stats_option, &list_option, &remove_option, &merge_option, &json_option,
                       &without_option),
    .examples = "  decant index known.db /usr/bin/yes /usr/bin/true\n"
                "  decant index known.db --list\n"
                "  decant index all.db --merge known.db\n",
    .start = start,
};
