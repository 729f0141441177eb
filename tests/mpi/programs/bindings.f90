! Two ranks make the same calls through each of Fortran's three bindings.
subroutine expect(name, other, count)
  character(*) :: name
  integer :: other, count
  write (10, '(a, i0, a)') name // ' e.mpisend ', 1, ' 0'
  write (10, '(a, i0, a)') name // ' e.mpireceive ', 1, ' 0'
  write (10, '(a, i0, a)') name // ' e.mpiother ', 2, ' 0'
  write (10, '(a, i0, a)') name // ' e.mpibytessent ', 4 * count + 8, ' 0'
  write (10, '(a, i0, a)') name // ' e.mpibytesrecv ', 4 * count + 8, ' 0'
  write (10, '(a, i0, a)') name // ' e.bypeer ', (other + 2) * 8 * count + 16, ' 0'
end subroutine

subroutine by_include(other)
  include 'mpif.h'
  integer :: other, given(50), taken(50), request, error
  given = 1
  call MPI_Irecv(taken, 50, MPI_INTEGER, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, request, error)
  call MPI_Send(given, 3, MPI_INTEGER, other, 0, MPI_COMM_WORLD, error)
  call MPI_Wait(request, MPI_STATUS_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, given, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call expect('by_include_', other, 3)
end subroutine

subroutine by_module(other)
  use mpi
  integer :: other, given(50), taken(50), requests(1), error
  given = 1
  call MPI_Irecv(taken, 50, MPI_INTEGER, other, 0, MPI_COMM_WORLD, requests(1), error)
  call MPI_Send(given, 5, MPI_INTEGER, other, 0, MPI_COMM_WORLD, error)
  call MPI_Waitall(1, requests, MPI_STATUSES_IGNORE, error)
  call MPI_Allreduce(MPI_IN_PLACE, given, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, error)
  call expect('by_module_', other, 5)
end subroutine

subroutine by_f08(other)
  use mpi_f08
  integer :: other, given(50), taken(50)
  type(MPI_Request) :: request
  given = 1
  call MPI_Isend(given, 7, MPI_INTEGER, other, 0, MPI_COMM_WORLD, request)
  call MPI_Recv(taken, 50, MPI_INTEGER, other, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
  call MPI_Wait(request, MPI_STATUS_IGNORE)
  call MPI_Allreduce(given, taken, 2, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
  call expect('by_f08_', other, 7)
end subroutine

program bindings
  use mpi
  integer :: rank, error
  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  open (10, file='expected.' // achar(iachar('0') + rank))
  call by_include(1 - rank)
  call by_module(1 - rank)
  call by_f08(1 - rank)
  call MPI_Finalize(error)
end program
