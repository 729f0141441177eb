#include "report/session/stack_cells.h"

#include "metrics/stacks/shown_stacks.h"

struct RkStackCells {
    const RkSession *session;
    const RkCatalog *catalog;
    RkShownStacks *stacks;
    GArray *frames; // of RkFrame
    const RkFunction *functions;
    const RkObject *objects;
    GPtrArray *names; // by function; NULL until needed
    GArray *shown;    // of RkShownFrame
};

RkStackCells *rk_stack_cells_new(const RkSession *session)
{
    const RkCatalog *catalog = rk_dataset_catalog(session->dataset);
    size_t function_count = 0;
    RkStackCells *cells = RK_NEW((RkStackCells){.session = session,
                                                .catalog = catalog,
                                                .names = g_ptr_array_new_with_free_func(g_free),
                                                .shown = g_array_new(FALSE, FALSE, sizeof(RkShownFrame))});
    cells->stacks = rk_shown_stacks_new(catalog, session->settings.fold_inlined,
                                        rk_hiding_apply(session->hiding, catalog, session->warnings));
    cells->frames = g_array_new(FALSE, FALSE, sizeof(RkFrame));
    cells->objects = rk_catalog_objects(catalog, NULL);
    cells->functions = rk_catalog_functions(catalog, &function_count);
    g_ptr_array_set_size(cells->names, (int)function_count);
    return cells;
}

void rk_stack_cells_free(RkStackCells *cells)
{
    g_ptr_array_unref(cells->names);
    g_array_unref(cells->shown);
    g_array_unref(cells->frames);
    rk_shown_stacks_free(cells->stacks);
    g_free(cells);
}

static RkShownFrame show_frame(RkStackCells *cells, const RkFrame *frame)
{
    const RkFunction *function = &cells->functions[frame->function];
    gpointer *name = &cells->names->pdata[frame->function];
    if (!*name)
        *name = rk_demangle(rk_catalog_text(cells->catalog, function->symbol), cells->session->settings.name_style);
    return (RkShownFrame){.function = *name,
                          .object = rk_catalog_text(cells->catalog, cells->objects[function->object].name),
                          .file = rk_catalog_text(cells->catalog, frame->file),
                          .line = frame->line,
                          .names_object = cells->session->settings.name_has_object};
}

RkCell rk_stack_cell(RkStackCells *cells, uint32_t stack)
{
    g_array_set_size(cells->shown, 0);
    while (rk_shown_stacks_step(cells->stacks, &stack, cells->frames)) {
        RK_EACH (const RkFrame, own, cells->frames) {
            RkShownFrame frame = show_frame(cells, own);
            g_array_append_val(cells->shown, frame);
        }
    }
    return (RkCell){RK_CELL_STACK, .depth = (int)cells->shown->len, .frames = (RkShownFrame *)cells->shown->data};
}

bool rk_stack_naming_frame(RkStackCells *cells, uint32_t stack, RkShownFrame *found)
{
    bool any = false;
    while (rk_shown_stacks_step(cells->stacks, &stack, cells->frames)) {
        RK_EACH (const RkFrame, own, cells->frames) {
            RkShownFrame frame = show_frame(cells, own);
            if (!any || !rk_frame_is_runtime(&frame))
                *found = frame;
            if (!rk_frame_is_runtime(&frame))
                return true;
            any = true;
        }
    }
    return any;
}

const char *rk_stack_name(RkStackCells *cells, uint32_t stack)
{
    RkShownFrame frame;
    return rk_stack_naming_frame(cells, stack, &frame) ? frame.function : "<no stack>";
}
