! Waits for a lock and at a barrier, and says for how long (see support/measure.h).
program waits
    use omp_lib
    implicit none
    integer(omp_lock_kind) :: lock
    double precision :: arrived, for_lock, at_barrier
    for_lock = 0
    at_barrier = 0
    call omp_init_lock(lock)
    !$omp parallel num_threads(2) private(arrived) reduction(+:for_lock, at_barrier)
    arrived = omp_get_wtime()
    call omp_set_lock(lock)
    for_lock = omp_get_wtime() - arrived
    do while (omp_get_wtime() - arrived - for_lock < 0.15)
    end do
    call omp_unset_lock(lock)
    arrived = omp_get_wtime()
    !$omp barrier
    at_barrier = omp_get_wtime() - arrived
    !$omp end parallel
    print '(a, f8.6, a)', 'MAIN__ i.omplkwt ', for_lock, ' 0.045'
    print '(a, f8.6, a)', 'MAIN__ i.ompebar ', at_barrier, ' 0.045'
end program
