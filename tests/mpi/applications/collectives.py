"""An mpi4py program: Python objects, buffers, a user op and a nonblocking call."""

from array import array
from importlib import import_module

MPI = import_module("mpi4py.MPI")  # by name, so that checking types needs no mpi4py


def larger(left: memoryview, right: memoryview, _datatype: object) -> None:
    ours, theirs = memoryview(right).cast("d"), memoryview(left).cast("d")
    for i, value in enumerate(theirs):
        ours[i] = max(ours[i], value)


def main() -> None:
    comm = MPI.COMM_WORLD.Dup()
    rank, size = comm.Get_rank(), comm.Get_size()
    op = MPI.Op.Create(larger, commute=True)
    mine, result = array("d", [rank] * 4), array("d", [0] * 4)
    for step in range(20000):
        root = step % size
        assert comm.bcast({"step": step} if rank == root else None, root) == {"step": step}
        assert comm.allgather("x" * rank) == ["x" * other for other in range(size)]
        comm.Iallreduce(mine, result, MPI.SUM).Wait()
        assert result[3] == size * (size - 1) / 2
        comm.Allreduce(mine, result, op)
        assert result[3] == size - 1
    print("passed")


main()
