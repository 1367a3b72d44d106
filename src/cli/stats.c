/* What the cache did, and --stats, on standard error. */
#include "cli.h"

static void set_cache(DecantOptions *options, const char *value) { options->cache = value; }

const Option cache_option = {"cache", 0, "PATH", "keep results in this file, and redo only what has changed",
                             .configure = set_cache};
const Option stats_option = {"stats", 0, NULL, "say how many functions were redone, and where the time went"};

void stats_report(const Call *call, const Decant *decant) {
    DecantStats stats;
    decant_stats(decant, &stats);
    terminal_clear_progress();
    if (stats.cache_trouble) complain(value_of(call, &cache_option), "warning: %s", stats.cache_trouble);
    if (!given(call, &stats_option)) return;
    fprintf(stderr, "functions: %zu changed, %zu affected, %zu reused\n", stats.changed, stats.affected, stats.reused);
    double total = 0;
    for (size_t i = 0; i < stats.phase_count; i++) total += stats.phases[i].seconds;
    for (size_t i = 0; i < stats.phase_count; i++)
        fprintf(stderr, "%-12s %9.1f ms %5.1f%%\n", stats.phases[i].name, 1000 * stats.phases[i].seconds,
                100 * stats.phases[i].seconds / total);
    fprintf(stderr, "%-12s %9.1f ms of processor time\n", "in all", 1000 * total);
}
