#include "report/base/view_mode.h"

typedef struct {
    const char *object; // that of the language's functions
    // Regular expressions for the interpreter's own code.
    const char *own_objects;
    const char *own_functions; // in any other object, such as a program that has the interpreter linked in
    const char *kept;          // these are shown, since little of the time under them has a frame of the language
} Language;

static const Language languages[] = {
    {"[python]", "^(lib)?python[0-9.]*[a-z]?(\\.so.*)?$", "^_?Py(?!Init_)[A-Z_]",
     "^Py_(InitializeFromConfig|FinalizeEx)$"},
    {"[java]", "^(libjvm\\.so|\\[jvm\\])$", "(*FAIL)",
     "^(JNI_CreateJavaVM|_ZN(10C2Compiler14compile_method|8Compiler14compile_method|13CompileBroker20compiler_thread_"
     "loop|"
     "8VMThread3run|18ConcurrentGCThread3run|12WorkerThread3run|10GangWorker4loop|12GCTaskThread3run)E.*)$"},
    {"[javascript]", "(*FAIL)", "^(Builtins_|_ZZ?NK?2v8|<(static>@\\w+|Unknown>) \\(<(lib)?node\\b)",
     "^_ZN2v88internal(4Heap14CollectGarbage|8Compiler7Compile|23OptimizedCompilationJob10ExecuteJob|"
     "17ConcurrentMarking(3Run|8RunMajor)|18ScavengerCollector7JobTask3Run)E"},
};

static bool is_of(const RkCatalog *catalog, uint32_t object, const Language *language)
{
    return g_str_equal(rk_catalog_text(catalog, rk_catalog_objects(catalog, NULL)[object].name), language->object);
}

static bool has_language(const RkCatalog *catalog, const Language *language)
{
    size_t count = RK_COUNT_OF(rk_catalog_objects, catalog);
    for (uint32_t object = 1; object < count; object++)
        if (is_of(catalog, object, language))
            return true;
    return false;
}

static void skip_frames(RkViewMode mode, const RkCatalog *catalog, const Language *language, bool *skipped)
{
    g_autoptr(GRegex) own_objects = g_regex_new(language->own_objects, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) own_functions = g_regex_new(language->own_functions, G_REGEX_RAW, 0, NULL);
    g_autoptr(GRegex) kept = g_regex_new(language->kept, G_REGEX_RAW, 0, NULL);
    size_t count;
    const RkFunction *functions = rk_catalog_functions(catalog, &count);
    for (size_t i = 0; i < count; i++) {
        const RkObject *object = &rk_catalog_objects(catalog, NULL)[functions[i].object];
        const char *symbol = rk_catalog_text(catalog, functions[i].symbol);
        if (functions[i].object == 0 || object->stand_in == i)
            continue;
        if (is_of(catalog, functions[i].object, language))
            skipped[i] |= mode == RK_VIEW_MACHINE;
        else if (mode == RK_VIEW_USER && !g_regex_match(kept, symbol, 0, NULL))
            skipped[i] |= g_regex_match(own_objects, rk_catalog_text(catalog, object->name), 0, NULL) ||
                          g_regex_match(own_functions, symbol, 0, NULL);
    }
}

bool *rk_view_mode_skips(RkViewMode mode, const RkCatalog *catalog)
{
    bool *skipped = NULL;
    for (const Language *language = languages; language < languages + G_N_ELEMENTS(languages); language++) {
        if (mode == RK_VIEW_EXPERT || !has_language(catalog, language))
            continue;
        skipped = skipped ?: g_new0(bool, RK_COUNT_OF(rk_catalog_functions, catalog));
        skip_frames(mode, catalog, language, skipped);
    }
    return skipped;
}
