// Only namesakes can match. They are sorted by ever coarser keys, and those that agree in a key are joined, unless two
// of them occur in one experiment: then they are different functions, and the key cannot tell which is which.
#include "experiment/match/matched_functions.h"

#include "experiment/dataset/dataset_builder.h"
#include "symbols/base/suffixes.h"

#include <string.h>

typedef enum { ANY_OBJECT, BY_OBJECT_NAME, BY_OBJECT_PATH, BY_OBJECT } ObjectKey;
enum { WHOLE_PATH = 100 };

typedef struct {
    ObjectKey object;
    int file_parts; // how many of the last parts of the source file's path
} Key;

static const Key keys[] = {
    {BY_OBJECT, WHOLE_PATH},
    {BY_OBJECT_PATH, WHOLE_PATH},
    {BY_OBJECT_NAME, WHOLE_PATH},
    {BY_OBJECT_NAME, 4},
    {BY_OBJECT_NAME, 3},
    {BY_OBJECT_NAME, 2},
    {BY_OBJECT_NAME, 1},
    {ANY_OBJECT, WHOLE_PATH},
    {ANY_OBJECT, 4},
    {ANY_OBJECT, 3},
    {ANY_OBJECT, 2},
    {ANY_OBJECT, 1},
    {BY_OBJECT_NAME, 0},
    {ANY_OBJECT, 0},
};

typedef struct {
    RkMatchedFunctions *result;
    RkCatalog *catalog;
    const RkFunction *functions;
    const RkObject *objects;
    GPtrArray *object_names; // without their versions
    GHashTable *containers;  // "EXPERIMENT NAME" for each object and source file that holds a function
    Key key;
    uint32_t *owners; // by experiment: a function that it has, among those being judged
    size_t experiment_count;
} Search;

static const GArray *uses_of(const Search *search, uint32_t function)
{
    return search->result->uses->pdata[search->functions[function].object];
}

static const char *file_tail(const Search *search, uint32_t function, int parts)
{
    const char *path = rk_catalog_text(search->catalog, search->functions[function].file), *tail = path + strlen(path);
    while (parts > 0 && tail > path)
        parts -= --tail == path || tail[-1] == '/';
    return tail;
}

static const char *file_name(const Search *search, uint32_t function)
{
    return file_tail(search, function, 1);
}

static const char *object_name(const Search *search, uint32_t function)
{
    return search->object_names->pdata[search->functions[function].object];
}

static int compare_keys(const void *left, const void *right, void *data)
{
    const Search *search = data;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    uint32_t a_object = search->functions[a].object, b_object = search->functions[b].object;
    int order = RK_COMPARE(search->result->symbols[a], search->result->symbols[b]);
    if (order == 0 && search->key.object == BY_OBJECT)
        order = RK_COMPARE(a_object, b_object);
    if (order == 0 && search->key.object == BY_OBJECT_PATH)
        order = RK_COMPARE(search->objects[a_object].path, search->objects[b_object].path);
    if (order == 0 && search->key.object == BY_OBJECT_NAME)
        order = strcmp(object_name(search, a), object_name(search, b));
    int parts = search->key.file_parts;
    return order != 0 ? order : strcmp(file_tail(search, a, parts), file_tail(search, b, parts));
}

static bool share_an_experiment(const Search *search, const uint32_t *firsts, size_t count)
{
    memset(search->owners, 0xff, search->experiment_count * sizeof *search->owners);
    for (size_t i = 0; i < count; i++) {
        for (uint32_t function = firsts[i]; function != RK_NO_MATCH; function = search->result->next[function]) {
            const GArray *uses = uses_of(search, function);
            for (size_t j = 0; j < uses->len; j++) {
                uint32_t *owner = &search->owners[g_array_index(uses, uint32_t, j)];
                if (*owner != RK_NO_MATCH && *owner != firsts[i])
                    return true;
                *owner = firsts[i];
            }
        }
    }
    return false;
}

static bool is_beside(const Search *search, const char *container, uint32_t function)
{
    g_autofree char *key = g_strdup_printf("%u %s", g_array_index(uses_of(search, function), uint32_t, 0), container);
    return g_hash_table_contains(search->containers, key);
}

// If both builds have both containers, each container may well have its own function, which only one run happened to
// sample.
static bool are_apart(const Search *search, uint32_t a, uint32_t b, const char *(*container)(const Search *, uint32_t))
{
    const char *a_container = container(search, a), *b_container = container(search, b);
    return *a_container && *b_container && strcmp(a_container, b_container) != 0 && is_beside(search, a_container, b) &&
           is_beside(search, b_container, a);
}

static const char *file_path(const Search *search, uint32_t function)
{
    return file_tail(search, function, WHOLE_PATH);
}

static bool may_join(const Search *search, const uint32_t *firsts, size_t count)
{
    if (search->key.object == BY_OBJECT)
        return true;
    // Such a name is an address, which means nothing in another build.
    bool is_address = strstr(rk_catalog_text(search->catalog, search->result->symbols[firsts[0]]), "<static>@");
    RkText build = search->objects[search->functions[firsts[0]].object].build_id;
    for (size_t i = 0; i < count; i++) {
        if (uses_of(search, firsts[i])->len == 0 ||
            (is_address && (build == 0 || search->objects[search->functions[firsts[i]].object].build_id != build)))
            return false;
        if (are_apart(search, firsts[0], firsts[i], object_name) ||
            are_apart(search, firsts[0], firsts[i], file_name) || are_apart(search, firsts[0], firsts[i], file_path))
            return false;
    }
    return !share_an_experiment(search, firsts, count);
}

// Returns the first of them all.
static uint32_t join(RkMatchedFunctions *result, const uint32_t *firsts, size_t count)
{
    uint32_t first = firsts[0];
    for (size_t i = 1; i < count; i++)
        first = MIN(first, firsts[i]);
    for (size_t i = 0; i < count; i++) {
        for (uint32_t function = firsts[i], next; firsts[i] != first && function != RK_NO_MATCH; function = next) {
            next = result->next[function];
            result->first[function] = first;
            result->next[function] = result->next[first];
            result->next[first] = function;
        }
    }
    return first;
}

// Joins those of `namesakes` that the key allows, and leaves only the first of each.
static void join_by_key(Search *search, GArray *namesakes)
{
    g_array_sort_with_data(namesakes, compare_keys, search);
    uint32_t *firsts = (uint32_t *)namesakes->data;
    size_t kept = 0;
    for (size_t start = 0, end = 1; start < namesakes->len; start = end++) {
        while (end < namesakes->len && compare_keys(&firsts[start], &firsts[end], search) == 0)
            end++;
        if (end - start > 1 && may_join(search, &firsts[start], end - start))
            firsts[kept++] = join(search->result, &firsts[start], end - start);
        else
            for (size_t i = start; i < end; i++)
                firsts[kept++] = firsts[i];
    }
    g_array_set_size(namesakes, kept);
}

// Symbol tables' names come without suffixes, but those of imported profiles may have them, even demangled.
static RkText plain_symbol(RkCatalog *catalog, RkText symbol)
{
    const char *name = rk_catalog_text(catalog, symbol), *clone = strstr(name, " [clone .");
    size_t length = clone ? (size_t)(clone - name) : strlen(name);
    // A bare number, as in "lambda.2", may be all that tells two functions apart.
    for (size_t shorter = length; rk_suffix_remove(name, &shorter) && !g_ascii_isdigit(name[shorter + 1]);)
        length = shorter;
    g_autofree char *plain = name[length] ? g_strndup(name, length) : NULL;
    return plain ? rk_catalog_add_text(catalog, plain) : symbol;
}

static void list_objects(Search *search, const RkDataset *dataset)
{
    size_t count = 0;
    search->objects = rk_catalog_objects(search->catalog, &count);
    g_autoptr(GRegex) version = g_regex_new("(-[0-9.]+)?\\.so[0-9.]*$", G_REGEX_RAW, 0, NULL);
    for (size_t i = 0; i < count; i++) {
        const char *name = rk_catalog_text(search->catalog, search->objects[i].name);
        g_ptr_array_add(search->object_names, g_regex_replace_literal(version, name, -1, 0, ".so", 0, NULL));
        g_ptr_array_add(search->result->uses, g_array_new(false, false, sizeof(uint32_t)));
    }
    for (uint32_t experiment = 0; experiment < search->experiment_count; experiment++) {
        const uint32_t *objects = rk_dataset_objects_of(dataset, experiment, &count);
        for (size_t i = 0; i < count; i++)
            if (!rk_matched_functions_has_object(search->result, objects[i], experiment))
                g_array_append_val(search->result->uses->pdata[objects[i]], experiment);
    }
}

static void list_containers(Search *search, size_t function_count)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    for (uint32_t function = 0; function < function_count; function++) {
        int64_t pair = (int64_t)((uint64_t)search->functions[function].object << 32 | search->functions[function].file);
        if (!g_hash_table_add(seen, g_memdup2(&pair, sizeof pair)))
            continue;
        const char *containers[] = {object_name(search, function), file_name(search, function),
                                    file_path(search, function)};
        const GArray *uses = uses_of(search, function);
        for (size_t i = 0; i < uses->len; i++)
            for (size_t j = 0; j < G_N_ELEMENTS(containers); j++)
                g_hash_table_add(search->containers,
                                 g_strdup_printf("%u %s", g_array_index(uses, uint32_t, i), containers[j]));
    }
}

// Leaves the functions that still have a namesake.
static void drop_loners(const Search *search, GArray *functions)
{
    g_autofree uint32_t *counts = g_new0(uint32_t, rk_catalog_text_count(search->catalog));
    uint32_t *numbers = (uint32_t *)functions->data;
    size_t kept = 0;
    for (size_t i = 0; i < functions->len; i++)
        counts[search->result->symbols[numbers[i]]]++;
    for (size_t i = 0; i < functions->len; i++)
        if (counts[search->result->symbols[numbers[i]]] > 1)
            numbers[kept++] = numbers[i];
    g_array_set_size(functions, kept);
}

// Programs whose `main` is the same function are one load object, whatever their names.
static void join_programs(Search *search, size_t function_count)
{
    RkMatchedFunctions *result = search->result;
    search->key = (Key){ANY_OBJECT, 0};
    for (uint32_t i = 0; i < function_count; i++) {
        if (result->first[i] == i || strcmp(rk_catalog_text(search->catalog, result->symbols[i]), "main") != 0)
            continue;
        uint32_t own = search->functions[i].object, other = search->functions[result->first[i]].object;
        uint32_t pair[] = {result->first[search->objects[own].stand_in],
                           result->first[search->objects[other].stand_in]};
        if (own != 0 && pair[0] != pair[1] && may_join(search, pair, 2))
            join(result, pair, 2);
    }
}

RkMatchedFunctions *rk_matched_functions_new(const RkDataset *dataset, RkCatalog *catalog)
{
    g_autoptr(GPtrArray) object_names = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GHashTable) containers = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Search search = {g_new(RkMatchedFunctions, 1), catalog, .object_names = object_names, .containers = containers};
    size_t count = 0;
    search.functions = rk_catalog_functions(search.catalog, &count);
    rk_dataset_experiments(dataset, &search.experiment_count);
    g_autofree uint32_t *owners = search.owners = g_new(uint32_t, search.experiment_count);
    RkMatchedFunctions *result = search.result;
    *result = (RkMatchedFunctions){g_new(uint32_t, count), g_new(uint32_t, count), g_new(RkText, count),
                                   g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref)};
    for (uint32_t i = 0; i < count; i++) {
        result->first[i] = i;
        result->next[i] = RK_NO_MATCH;
        result->symbols[i] = plain_symbol(search.catalog, search.functions[i].symbol);
    }
    list_objects(&search, dataset);
    list_containers(&search, count);

    g_autoptr(GArray) namesakes =
        g_array_append_vals(g_array_new(false, false, sizeof(uint32_t)), result->first, count);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++) {
        search.key = keys[i];
        drop_loners(&search, namesakes);
        join_by_key(&search, namesakes);
    }
    join_programs(&search, count);
    return result;
}

void rk_matched_functions_free(RkMatchedFunctions *matches)
{
    g_ptr_array_unref(matches->uses);
    g_free(matches->symbols);
    g_free(matches->next);
    g_free(matches->first);
    g_free(matches);
}

static int compare_experiments(const void *a, const void *b)
{
    return RK_COMPARE(*(const uint32_t *)a, *(const uint32_t *)b);
}

bool rk_matched_functions_has_object(const RkMatchedFunctions *matches, uint32_t object, size_t experiment)
{
    return g_array_binary_search(matches->uses->pdata[object], &(uint32_t){experiment}, compare_experiments, NULL);
}
