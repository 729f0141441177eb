#include "report/code/source_listing.h"

#include <string.h>

// Lines around those with values, where debug information does not say how far a function reaches.
enum { CONTEXT = 3 };

// Both ends count. None if `first` is 0.
typedef struct {
    uint32_t first, last;
} Span;

// The lines with values that one function has in one file, in order.
typedef struct {
    const RkLineValues *lines;
    size_t count;
    const char *path;
    const GPtrArray *text;
} Section;

static RkText file_of(const RkLineValues *line)
{
    return rk_frame_has_line(&line->location.frame) ? line->location.frame.file : 0;
}

// The target's own file comes first, then its other lines, then what is inlined in it.
static int rank(const RkCodeTarget *target, const RkLineValues *line)
{
    if (line->location.frame.function != target->function)
        return 3;
    if (file_of(line) == 0)
        return 2;
    return file_of(line) != rk_catalog_functions(target->catalog, NULL)[target->function].file;
}

static int compare_sections(const RkCodeTarget *target, const RkLineValues *a, const RkLineValues *b)
{
    if (target->file)
        return 0;
    const RkFunction *functions = rk_catalog_functions(target->catalog, NULL);
    RkText texts[][2] = {{file_of(a), file_of(b)},
                         {functions[a->location.frame.function].symbol, functions[b->location.frame.function].symbol}};
    int order = rank(target, a) - rank(target, b);
    for (size_t i = 0; i < G_N_ELEMENTS(texts) && order == 0; i++)
        order = strcmp(rk_catalog_text(target->catalog, texts[i][0]), rk_catalog_text(target->catalog, texts[i][1]));
    return order ? order : RK_COMPARE(a->location.frame.function, b->location.frame.function);
}

static int compare_lines(const void *left, const void *right, void *target)
{
    const RkLineValues *a = left, *b = right;
    return compare_sections(target, a, b) ?: RK_COMPARE(a->location.frame.line, b->location.frame.line);
}

static void extend_over_stretch(RkBinary *binary, uint64_t address, const RkSourceFrame *function, Span *span)
{
    enum { LONGEST_SEARCH = 1 << 20 };
    uint64_t start, end;
    if (!rk_binary_stretch(binary, address, &start, &end))
        return;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(RkSourceFrame));
    for (uint64_t offset = 0; offset < MIN(end - start, LONGEST_SEARCH); offset++) {
        rk_binary_resolve(binary, start + offset, frames);
        RK_EACH (const RkSourceFrame, frame, frames)
            if (g_strcmp0(frame->symbol, function->symbol) == 0 && g_strcmp0(frame->line_file, function->file) == 0)
                span->last = MAX(span->last, frame->line);
    }
}

// False if the debug information is out of reach. The span is empty if the function is defined in another file.
static bool find_definition(RkCodeFiles *files, const Section *section, Span *span)
{
    const RkCodeLocation *location = &section->lines->location;
    for (size_t i = 1; i < section->count; i++)
        if (section->lines[i].location.depth < location->depth)
            location = &section->lines[i].location;
    RkBinary *binary = rk_code_files_binary(files, location->site.object, NULL);
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(RkSourceFrame));
    if (binary)
        rk_binary_resolve(binary, location->site.address, frames);
    const RkSourceFrame *function =
        location->depth < frames->len ? &g_array_index(frames, RkSourceFrame, location->depth) : NULL;
    if (!function || function->first_line == 0)
        return false;
    if (g_strcmp0(function->file, section->path) == 0) {
        *span = (Span){function->first_line, function->first_line};
        extend_over_stretch(binary, location->site.address, function, span);
        if (function->entry)
            extend_over_stretch(binary, function->entry, function, span);
    }
    return true;
}

static size_t indent_of(const char *line)
{
    return strspn(line, " \t");
}

// A function's last lines often have no code. They end with the brace that is indented as its first line is.
static uint32_t closing_line(const GPtrArray *text, Span span)
{
    enum { LONGEST_TAIL = 30 };
    const char *first = rk_source_line(text, span.first), *line;
    for (uint32_t n = span.last; first && n - span.last < LONGEST_TAIL && (line = rk_source_line(text, n)); n++) {
        char start = line[indent_of(line)];
        if (start && start != '#' && indent_of(line) <= indent_of(first))
            return start == '}' ? n : span.last;
    }
    return span.last;
}

static Span span_to_list(RkCodeFiles *files, const RkCodeTarget *target, const Section *section)
{
    Span span = {0};
    if (!section->text || (!target->file && section->lines->location.frame.function != target->function))
        return span;
    uint32_t first = section->lines->location.frame.line, last = section->lines[section->count - 1].location.frame.line;
    if (target->file)
        span = (Span){1, section->text->len};
    else if (!find_definition(files, section, &span))
        span = (Span){MAX(first, CONTEXT + 1) - CONTEXT, MIN(last, section->text->len) + CONTEXT};
    else if (span.first)
        span.last = closing_line(section->text, (Span){span.first, MAX(span.last, last)});
    span.last = MIN(span.last, section->text->len);
    return span;
}

static void list_section(RkCodeFiles *files, const RkCodeTarget *target, Section *section, GArray *listing)
{
    const RkCodeLocation *location = &section->lines->location;
    RkListedLine listed = {target->file ? RK_NO_FUNCTION : location->frame.function, .file = file_of(section->lines)};
    section->path = rk_catalog_text(target->catalog, listed.file);
    if (listed.file)
        section->text = rk_code_files_source(files, section->path, location->site.object, location->site.address);

    Span span = span_to_list(files, target, section);
    const RkLineValues *next = section->lines, *end = next + section->count;
    for (uint32_t line = span.first; next < end || (line != 0 && line <= span.last);) {
        bool is_in_span = line != 0 && line <= span.last;
        bool has_values = next < end && (!is_in_span || next->location.frame.line <= line);
        listed.line = !listed.file ? 0 : has_values ? next->location.frame.line : line;
        listed.row = has_values ? next++->row : RK_NO_VALUES;
        listed.text = rk_source_line(section->text, listed.line);
        g_array_append_val(listing, listed);
        line += is_in_span && listed.line == line;
    }
}

GArray *rk_source_listing(RkCodeFiles *files, const RkCodeTarget *target, GArray *values)
{
    GArray *listing = g_array_new(FALSE, FALSE, sizeof(RkListedLine));
    g_array_sort_with_data(values, compare_lines, rk_unconst(target));
    const RkLineValues *lines = (const RkLineValues *)values->data;
    for (size_t first = 0, end = 0; first < values->len; first = end) {
        while (end < values->len && compare_sections(target, &lines[first], &lines[end]) == 0)
            end++;
        list_section(files, target, &(Section){&lines[first], .count = end - first}, listing);
    }
    return listing;
}
