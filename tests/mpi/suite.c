#include "mpi/suite.h"

#include <config.h>

const Implementation implementations[IMPLEMENTATIONS] = {
    [OPEN_MPI] = {"openmpi", "OMPI_MCA_oob_tcp_if_include=lo mpirun.openmpi --allow-run-as-root "
                             "--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca osc sm"},
    [MPICH] = {"mpich", "UCX_TLS=self,posix mpirun.mpich -launcher fork -hosts 127.0.0.1 -iface lo"},
};

bool has_mpi(int implementation)
{
#ifdef TRACES_MPI
    g_autofree char *launcher = g_strconcat("mpirun.", implementations[implementation].suffix, NULL);
    return has_program(launcher);
#else
    (void)implementation;
    test_skip("configured --without-mpi");
    return false;
#endif
}

Suite *test_suite(void)
{
    Suite *suite = suite_create("mpi");
    add_job_tests(suite);
    add_call_tests(suite);
    return suite;
}
