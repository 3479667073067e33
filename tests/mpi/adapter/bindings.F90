! One program for Fortran's three bindings, chosen by -DUSE_MPI_F08, -DUSE_MPI or neither.
#ifdef USE_MPI_F08
#define HANDLE(kind) type(kind)
#else
#define HANDLE(kind) integer
#endif

module binding
#if defined(USE_MPI_F08)
  use mpi_f08
#elif defined(USE_MPI)
  use mpi
#else
  include 'mpif.h'
#endif
contains
  subroutine require(condition, what)
    logical, intent(in) :: condition
    character(*), intent(in) :: what
    if (.not. condition) error stop what
  end subroutine

  ! Not commutative: appends the right operand's digit to the left one.
#ifdef USE_MPI_F08
  subroutine append(left_address, right_address, count, datatype)
    use, intrinsic :: iso_c_binding, only: c_ptr, c_f_pointer
    type(c_ptr), value :: left_address, right_address
    integer :: count
    integer, pointer :: left(:), right(:)
#else
  subroutine append(left, right, count, datatype)
    integer :: count, left(count), right(count)
#endif
    HANDLE(MPI_Datatype) :: datatype
#ifdef USE_MPI_F08
    call c_f_pointer(left_address, left, [count])
    call c_f_pointer(right_address, right, [count])
#endif
    call require(datatype == MPI_INTEGER, 'the datatype given to a user op')
    right = 10 * left + right
  end subroutine
end module

program bindings
  use binding
  implicit none
  integer :: rank, error, numbers(2)
  integer, asynchronous :: sent(2), gathered(4)
  double precision :: reals(2), located(2)
  complex :: product(1)
  logical :: truths(2), both(2)
  HANDLE(MPI_Request) :: requests(2)
  HANDLE(MPI_Op) :: op

  call MPI_Init(error)
  call MPI_Comm_rank(MPI_COMM_WORLD, rank, error)
  call MPI_Barrier(MPI_COMM_WORLD, error)

  numbers = rank + 5
  call MPI_Bcast(numbers, 2, MPI_INTEGER, 1, MPI_COMM_WORLD, error)
  call require(all(numbers == 6), 'bcast')

  reals = [1.5d0 - rank, dble(rank)]
  call MPI_Allreduce(reals, located, 1, MPI_2DOUBLE_PRECISION, MPI_MINLOC, MPI_COMM_WORLD, error)
  call require(all(located == [0.5d0, 1d0]), 'minloc')

  product = cmplx(1, rank + 1)
  call MPI_Allreduce(MPI_IN_PLACE, product, 1, MPI_COMPLEX, MPI_PROD, MPI_COMM_WORLD, error)
  call require(product(1) == cmplx(-1, 3), 'complex product in place')

  truths = [.true., rank == 0]
  call MPI_Allreduce(truths, both, 2, MPI_LOGICAL, MPI_LAND, MPI_COMM_WORLD, error)
  call require(both(1) .and. .not. both(2), 'logical and')

  call MPI_Op_create(append, .false., op, error)
  numbers = rank + 1
  call MPI_Allreduce(MPI_IN_PLACE, numbers, 2, MPI_INTEGER, op, MPI_COMM_WORLD, error)
  call require(all(numbers == 12), 'user op')
  call MPI_Op_free(op, error)

  sent = [rank, rank + 10]
  call MPI_Iallgather(sent, 2, MPI_INTEGER, gathered, 2, MPI_INTEGER, MPI_COMM_WORLD, &
                      requests(1), error)
  call MPI_Ibarrier(MPI_COMM_WORLD, requests(2), error)
  call MPI_Wait(requests(2), MPI_STATUS_IGNORE, error)
  call require(requests(2) == MPI_REQUEST_NULL, 'a request after its wait')
  call MPI_Waitall(2, requests, MPI_STATUSES_IGNORE, error)
  call require(all(gathered == [0, 10, 1, 11]), 'iallgather')

  call MPI_Finalize(error)
end program
