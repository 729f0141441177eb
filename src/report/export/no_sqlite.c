#include "report/base/error.h"
#include "report/export/export.h"

bool rk_export_sqlite(G_GNUC_UNUSED const RkExport *export, GError **error)
{
    return rk_refuse(error, "this analyze was built without SQLite: install Debian's package libsqlite3-dev, and build "
                            "it again");
}
