#include "tests/validate/fit/training/plot.h"

#include <math.h>
#include <string.h>

enum { LEFT = 70, TOP = 20, SIDE = 520, WIDTH = 620, HEIGHT = 600 };

static const double least_s = 0.3, most_s = 400;
static const struct {
    const char *prefix, *label, *colour;
} chips[] = {{"a100", "A100", "#0072b2"},       {"h", "Hopper", "#d55e00"}, {"b", "B200, B300", "#009e73"},
             {"gb", "GB200, GB300", "#cc79a7"}, {"tpu", "TPU", "#e69f00"},  {"mi", "AMD", "#56b4e9"},
             {"ascend", "Ascend", "#000000"}};

static double along(double seconds)
{
    return SIDE * log(seconds / least_s) / log(most_s / least_s);
}

static double x_of(double seconds)
{
    return LEFT + along(seconds);
}

static double y_of(double seconds)
{
    return TOP + SIDE - along(seconds);
}

static void draw_axes(struct text *svg)
{
    static const double ticks_s[] = {0.3, 1, 3, 10, 30, 100, 300};
    for (const double *tick = ticks_s; tick < ticks_s + COUNT_OF(ticks_s); tick++) {
        text_printf(svg, "<path d='M%.1f %dv%dM%d %.1fh%d' stroke='#e4e4e4'/>\n", x_of(*tick), TOP, SIDE, LEFT,
                    y_of(*tick), SIDE);
        text_printf(svg, "<text x='%.1f' y='%d' text-anchor='middle'>%g</text>\n", x_of(*tick), TOP + SIDE + 18, *tick);
        text_printf(svg, "<text x='%d' y='%.1f' text-anchor='end'>%g</text>\n", LEFT - 8, y_of(*tick) + 4, *tick);
    }
    text_printf(svg, "<text x='%d' y='%d' text-anchor='middle'>measured step time (s)</text>\n", LEFT + SIDE / 2,
                TOP + SIDE + 42);
    text_printf(svg,
                "<text transform='translate(22 %d) rotate(-90)' text-anchor='middle'>predicted step time (s)</text>\n",
                TOP + SIDE / 2);
    text_printf(svg, "<path d='M%d %dH%.1fL%d %.1fV%dH%.1fL%d %.1fz' fill='#000' fill-opacity='0.07'/>\n", LEFT,
                TOP + SIDE, x_of(least_s / 0.85), LEFT + SIDE, y_of(most_s * 0.85), TOP, x_of(most_s / 1.15), LEFT,
                y_of(least_s * 1.15));
    text_printf(svg, "<path d='M%d %dL%d %d' stroke='#777'/>\n", LEFT, TOP + SIDE, LEFT + SIDE, TOP);
}

static void draw_mark(struct text *svg, double x, double y, const char *colour, bool experts, bool filled)
{
    text_printf(svg, experts ? "<path d='M%.1f %.1fm0 -5l5 9h-10z'" : "<circle cx='%.1f' cy='%.1f' r='3.5'", x, y);
    text_printf(svg, " stroke='%s' fill='%s' fill-opacity='0.6'/>\n", colour, filled ? colour : "none");
}

static void draw_key_row(struct text *svg, int32_t row, const char *label, const char *colour, bool experts,
                         bool filled)
{
    draw_mark(svg, LEFT + 20, TOP + 20 + 20 * row, colour, experts, filled);
    text_printf(svg, "<text x='%d' y='%d'>%s</text>\n", LEFT + 32, TOP + 24 + 20 * row, label);
}

void plot_runs(const run_vec *runs, struct text *svg)
{
    text_printf(
        svg,
        "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='13'>\n",
        WIDTH, HEIGHT);
    text_printf(svg, "<rect width='%d' height='%d' fill='white'/>\n", WIDTH, HEIGHT);
    draw_axes(svg);
    int32_t row = 0;
    for (size_t chip = 0; chip < COUNT_OF(chips); chip++) {
        draw_key_row(svg, row++, chips[chip].label, chips[chip].colour, false, true);
        VEC_EACH(run, runs)
            if (strncmp((*run)->chip, chips[chip].prefix, strlen(chips[chip].prefix)) == 0)
                draw_mark(svg, x_of((*run)->measured_s), y_of((*run)->predicted_s), chips[chip].colour,
                          (*run)->training.model.experts > 0, (*run)->fitted);
    }
    draw_key_row(svg, row++, "with experts", "#444", true, true);
    draw_key_row(svg, row++, "not fitted", "#444", false, false);
    text_printf(svg, "<text x='%d' y='%d'>grey band: within 15%%</text>\n</svg>\n", LEFT + 14, TOP + 24 + 20 * row);
}
