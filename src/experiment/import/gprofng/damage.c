// Warns of the parts of an experiment's files that could not be read.
#include "experiment/import/gprofng/experiment.h"

#include <inttypes.h>

void rk_gp_check_file(RkGpExperiment *experiment, const RkGpFile *file)
{
    if (file->is_out_of_order)
        rk_dataset_warn(
            experiment->dataset,
            "%s: some events were written too late to be read in order, so a leak or a file's name may be wrong",
            file->path);
    experiment->is_partial |= file->bad_blocks > 0;
    if (file->size % RK_GP_BLOCK_SIZE != 0)
        rk_dataset_warn(experiment->dataset,
                        "%s is cut short at offset %" PRIu64 ": the packets after that are missing", file->path,
                        file->size);
    if (file->bad_blocks > (file->size % RK_GP_BLOCK_SIZE != 0))
        rk_dataset_warn(experiment->dataset,
                        "%s is damaged at offset %" PRIu64 ": packets are missing from %" PRIu64 " of its blocks",
                        file->path, file->first_fault, file->bad_blocks);
}

void rk_gp_check_xml(RkGpExperiment *experiment, const char *folder, const char *name, size_t first_bad_line)
{
    if (first_bad_line == 0)
        return;
    experiment->is_partial = true;
    g_autofree char *path = g_build_filename(folder, name, NULL);
    rk_dataset_warn(experiment->dataset, "%s:%zu: the XML is damaged or cut short; what is whole has been read", path,
                    first_bad_line);
}
