/* Joins the report's styles, scripts and data into one HTML file. */
#include "analysis/report/parts.h"
#include "base/assets.h"
#include "base/os/file.h"

#include <string.h>

static void append_html(struct text *page, const char *text)
{
    for (; *text; text++)
        if (strchr("<>&\"", *text))
            text_printf(page, "&#%d;", *text);
        else
            text_append(page, text, 1);
}

/* With no "<" in it, JSON cannot end the element that holds it. */
static void append_json(struct text *page, const char *json)
{
    for (; *json; json++)
        if (*json == '<')
            text_printf(page, "\\u003c");
        else
            text_append(page, json, 1);
}

/* Each asset in `folder` whose name ends in `suffix`, between two tags. */
static void append_assets(struct text *page, const char *folder, const char *suffix, const char *tag)
{
    for (const struct asset *asset = assets; asset->path; asset++)
        if (strstr(asset->path, folder) && path_has_suffix(asset->path, suffix))
            text_printf(page, "<%s>\n%s</%s>\n", tag, asset->data, tag);
}

static void append_licences(struct text *page)
{
    text_printf(page, "<footer>Made by podsim " PODSIM_VERSION ". Every figure is simulated.\n"
                      "<details><summary>Charts are drawn with Chart.js, under this licence</summary><pre>");
    for (const struct asset *asset = assets; asset->path; asset++)
        if (path_has_suffix(asset->path, "/report-vendor/copyright"))
            append_html(page, asset->data);
    text_printf(page, "</pre></details></footer>\n");
}

static void append_data(struct text *page, const report_entry_vec *entries, int32_t omitted)
{
    text_printf(page, "<script type=\"application/json\" id=\"runs\">{\"omitted\":%d,\"runs\":[", omitted);
    VEC_EACH(entry, entries) {
        text_printf(page, "%s\n", entry == entries->items ? "" : ",");
        append_json(page, entry->json);
    }
    text_printf(page, "]}</script>\n");
    VEC_EACH(entry, entries)
        if (entry->details)
            text_printf(page, "<script type=\"text/plain\" id=\"details-%d\">%s</script>\n",
                        (int)(entry - entries->items), entry->details);
}

void report_page(const char *title, const report_entry_vec *entries, int32_t omitted, const char *plain_text,
                 struct text *page)
{
    text_printf(page, "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                      "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                      "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
                      "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
                      "<link rel=\"icon\" href=\"data:,\">\n<title>");
    append_html(page, title);
    text_printf(page, "</title>\n");
    append_assets(page, "analysis/assets/report/", ".css", "style");
    text_printf(page, "</head>\n<body>\n<header><h1>");
    append_html(page, title);
    text_printf(page, "</h1><nav></nav></header>\n<main></main>\n"
                      "<noscript><p>The charts need JavaScript.</p><pre>");
    append_html(page, plain_text);
    text_printf(page, "</pre></noscript>\n");
    append_licences(page);
    append_data(page, entries, omitted);
    append_assets(page, "/report-vendor/", ".js", "script");
    append_assets(page, "analysis/assets/report/", ".js", "script");
    text_printf(page, "</body>\n</html>\n");
}
