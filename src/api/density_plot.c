/* The peaks against the window, as SVG. It has no style sheet, so a page with a strict content policy can hold it. */
#include "base/err.h"
#include "decant.h"

#include <stdarg.h>
#include <stdio.h>

enum { WIDTH = 640, HEIGHT = 400, LEFT = 56, RIGHT = 616, TOP = 64, BOTTOM = 348, MOST_TICKS = 8 };

typedef struct {
    DecantWriter writer;
    unsigned window, highest;
} Plot;

__attribute__((format(printf, 2, 3))) static void emit(const Plot *p, const char *format, ...) {
    char text[512];
    va_list arguments;
    va_start(arguments, format);
    size_t length = (size_t)vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    p->writer.write(p->writer.context, text, MIN(length, sizeof text - 1));
}

/* Whole numbers print the same in every locale. */
static unsigned x_of(const Plot *p, unsigned window) { return LEFT + (RIGHT - LEFT) * window / p->window; }
static unsigned y_of(const Plot *p, unsigned peak) { return BOTTOM - (BOTTOM - TOP) * peak / p->highest; }

static unsigned tick_step(unsigned range) {
    unsigned step = 1;
    while (step * MOST_TICKS < range) step *= 2;
    return step;
}

static void draw_axes(const Plot *p) {
    for (unsigned peak = 0; peak <= p->highest; peak += tick_step(p->highest))
        emit(p, "<path d='M%d %uH%d' stroke='#ddd'/><text x='%d' y='%u' text-anchor='end'>%u</text>\n", LEFT,
             y_of(p, peak), RIGHT, LEFT - 8, y_of(p, peak) + 4, peak);
    for (unsigned window = 0; window <= p->window; window += tick_step(p->window))
        emit(p, "<text x='%u' y='%d' text-anchor='middle'>%u</text>\n", x_of(p, window), BOTTOM + 18, window);
    emit(p, "<text x='%d' y='%d' text-anchor='middle'>window K, in instructions</text>\n", (LEFT + RIGHT) / 2,
         HEIGHT - 12);
    emit(p, "<text transform='translate(18 %d) rotate(-90)' text-anchor='middle'>most branches in a window</text>\n",
         (TOP + BOTTOM) / 2);
}

static void draw_key(const Plot *p, int x, const char *stroke, const char *label) {
    emit(p, "<path d='M%d 44h22' %s/><text x='%d' y='48'>%s</text>\n", x, stroke, x + 28, label);
}

static void draw_series(const Plot *p, const unsigned *peaks, int key_x, const char *stroke, const char *label) {
    emit(p, "<path fill='none' %s d='M%d %d", stroke, LEFT, BOTTOM);
    for (unsigned window = 1; window <= p->window; window++) emit(p, "H%uV%u", x_of(p, window), y_of(p, peaks[window]));
    emit(p, "'/>\n");
    draw_key(p, key_x, stroke, label);
}

void decant_density_plot(const DecantDensity *density, DecantWriter writer) {
    bool shows_universal = density->window >= DECANT_DEFAULT_WINDOW;
    Plot p = {writer, density->window, MAX(density->peak, shows_universal ? DECANT_UNIVERSAL_HIGH : 0) + 1};
    emit(&p,
         "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 %d %d' role='img' font-family='sans-serif' "
         "font-size='13' fill='#222'>\n<title>Peak density of indirect branches</title>\n"
         "<rect width='%d' height='%d' fill='#fff'/>\n",
         WIDTH, HEIGHT, WIDTH, HEIGHT);
    emit(&p,
         "<text x='%d' y='22' font-size='16'>At most %u indirect branches, and %u returns, in %u instructions</text>\n",
         LEFT, density->peak, density->returns_peak, density->window);
    draw_axes(&p);
    if (shows_universal) {
        const char *stroke = "stroke='#bbb' stroke-width='10'";
        emit(&p, "<path d='M%u %uV%u' %s/>\n", x_of(&p, DECANT_DEFAULT_WINDOW), y_of(&p, DECANT_UNIVERSAL_LOW),
             y_of(&p, DECANT_UNIVERSAL_HIGH), stroke);
        draw_key(&p, LEFT + 300, stroke, "universal threshold");
    }
    draw_series(&p, density->peaks, LEFT, "stroke='#0072b2' stroke-width='2'", "indirect branches");
    draw_series(&p, density->returns_peaks, LEFT + 170, "stroke='#d55e00' stroke-width='2' stroke-dasharray='5 3'",
                "returns");
    emit(&p, "</svg>\n");
}
